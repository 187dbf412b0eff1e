import { readFileSync } from 'node:fs'
import { expect } from 'vitest'

const IMPORT = /^import \{ (.+) \} from 'source-recheck\/(.+)'$/gm
const AsyncFunction: any = (async () => {}).constructor

export function snippetsOf(page: string): string[] {
  const text = readFileSync(new URL(`../../../docs/${page}.md`, import.meta.url), 'utf8')
  return [...text.matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => code!)
}

/** Runs a snippet with its imports and the names that the page leaves to the reader, and evaluates `result`. */
export async function runSnippet(code: string, given: object, result = 'undefined') {
  const scope = { ...given }
  for (const [, names, adapter] of code.matchAll(IMPORT)) {
    const exported = await (adapter === 'adapter'
      ? import('../../../src/client/adapter.js')
      : import(`../../../src/adapters/${adapter}/index.ts`))
    for (const name of names!.split(', ')) scope[name] = exported[name] ?? expect.fail(`${name} is not exported.`)
  }
  const body = `${code.replace(IMPORT, '').replace(/^export /gm, '')}\nreturn ${result}`
  return new AsyncFunction(...Object.keys(scope), body)(...Object.values(scope))
}
