// Holds the source in the current folder to the table under "Layout" in its CONTRIBUTING.md.
import { readdirSync, readFileSync } from 'node:fs'
import { posix } from 'node:path'
import { parseSync } from '@swc/core'

/** For each row, the folders and files that it may import. */
function readTable() {
  const rows = readFileSync('CONTRIBUTING.md', 'utf8').matchAll(/^\| `(src\/[\w.]+|migrate)` +\|.*\|(.*)\|$/gm)
  return [...rows].map(([, owner, cell]) => ({
    owner,
    allowed: [...cell.matchAll(/`(.+?)`/g)].map(([, name]) => `src/${name}`).concat(cell.trim() === 'Any' ? 'src' : []),
    isForTypes: cell.includes('for types'),
  }))
}

/** Imports and exports of every form. `import { type A }` is not for types alone: it still loads the module. */
function* importsIn(node) {
  if (typeof node !== 'object' || node === null) return
  if (node.source?.type === 'StringLiteral') yield { specifier: node.source.value, isForTypes: node.typeOnly }
  if (node.type === 'TsImportType') yield { specifier: node.argument.value, isForTypes: true }
  if (node.callee?.type === 'Import') yield { specifier: node.arguments[0].expression.value, isForTypes: false }
  for (const child of Object.values(node)) yield* importsIn(child)
}

/** The project's own file that `specifier` names, if it names one. */
function resolve(file, specifier = '') {
  if (/^source-recheck(\/|$)/.test(specifier)) return specifier
  if (specifier.startsWith('#built/')) return specifier.replace('#built', 'src').replace(/\.js$/, '.ts')
  if (specifier.startsWith('.')) return posix.join(posix.dirname(file), specifier).replace(/\.js$/, '.ts')
}

const isWithin = (path, place) => path === place || path.startsWith(`${place}/`)

function* problemsOf(file, table) {
  const row = table.find(({ owner }) => isWithin(file, owner))
  if (!row) return yield `${file} belongs to no row`
  const tree = parseSync(readFileSync(file, 'utf8'), { syntax: 'typescript', tsx: file.endsWith('x') })
  for (const { specifier, isForTypes } of importsIn(tree)) {
    const target = resolve(file, specifier)
    if (!target || isWithin(target, row.owner)) continue
    if (!row.allowed.some((place) => isWithin(target, place))) yield `${file} may not import ${target}`
    else if (row.isForTypes && !isForTypes) yield `${file} may import only types from ${target}`
  }
}

const table = readTable()
const problems = ['src', 'migrate']
  .flatMap((root) => readdirSync(root, { recursive: true }).map((path) => `${root}/${path.replaceAll('\\', '/')}`))
  .filter((file) => /\.[cm]?tsx?$/.test(file))
  .flatMap((file) => [...problemsOf(file, table)])
for (const problem of problems) console.error(`${problem}: see "Layout" in CONTRIBUTING.md.`)
process.exitCode = problems.length > 0 ? 1 : 0
