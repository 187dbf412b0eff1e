// What `doctor` says of files below a root that can't be read by the ids that people would give them.
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { isSkipped } from './folder.js'

const MAX_NAMES = 10_000

async function* entriesBelow(root: string, signal: AbortSignal) {
  const folders = ['']
  let count = 0
  for (const folder of folders) {
    for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(() => [])) {
      if (++count > MAX_NAMES || signal.aborted) return
      if (isSkipped(entry.name) && entry.name !== '..data') continue
      if (entry.isDirectory()) folders.push(`${folder}${entry.name}/`)
      yield { id: folder + entry.name, isLink: entry.isSymbolicLink() }
    }
  }
}

export async function warningsOf(root: string, signal: AbortSignal): Promise<string[]> {
  const links: string[] = []
  let decomposed: string | undefined
  for await (const { id, isLink } of entriesBelow(root, signal)) {
    if (isLink) links.push(id)
    else if (id !== id.normalize()) decomposed ??= id
  }
  const volume = links.find((id) => /(^|\/)\.\.data$/.test(id))
  const warnings = [
    volume
      ? `Each file of a Kubernetes volume is a symbolic link, and so is refused. Set "root" to ${join(root, volume)}.`
      : links[0] &&
        `Symbolic links, such as ${JSON.stringify(links[0])}, are refused. Put the files themselves below "root", or give their folder a provider of its own.`,
    decomposed &&
      `Some names, such as ${JSON.stringify(decomposed)}, are not in Unicode form NFC, so an id that is typed does not find them. Rename them, for example with "convmv -r -f utf8 -t utf8 --nfc --notest".`,
  ]
  return warnings.filter((warning) => typeof warning === 'string')
}
