import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Exit, exitCodes } from './exit.js'

const FILES = {
  'source-recheck.yaml': `# Paths are relative to this file. \${NAME} reads the environment.
database: ./data/recheck.db # or postgres://user:password@host/name
listen: 127.0.0.1:8787
ledger: { keyFile: ./data/ledger.key } # made on the first start; back it up
providers:
  docs: { type: files, root: ./docs, access: ./access.yaml }
`,
  'access.yaml': `# What each actor may read, below the root. "*" holds for everybody.
alice: ["**"]
"*": ["public/**"]
`,
  'docs/refunds.md': 'Refunds are given within 30 days.\n',
  'data/.gitignore': '*\n',
}

/** Writes a configuration that works as it is. It replaces nothing, and adds nothing to a folder that exists. */
export function init(folder: string): void {
  const config = join(folder, 'source-recheck.yaml')
  if (existsSync(config))
    throw new Exit(exitCodes.refused, `${config} exists already. Edit it, or name another folder.`)
  const isFree = (path: string) => !existsSync(join(folder, dirname(path) === '.' ? path : dirname(path)))
  for (const [path, content] of Object.entries(FILES).filter(([path]) => isFree(path))) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content, { flag: 'wx' })
    console.log(`Wrote ${join(folder, path)}`)
  }
  console.error(`Next: source-recheck serve --config ${config}`)
}
