// Installs the package in an empty folder and uses all of it. From the tarball, or with --git from this repository's HEAD.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

const { name, version, bin, exports, peerDependencies, devDependencies } = JSON.parse(
  readFileSync('package.json', 'utf8'),
)
const ENGINE_SUBPATHS = ['./langgraph', './ai-sdk', './temporal']
const folder = mkdtempSync(join(tmpdir(), 'source-recheck-package-'))

function run(cwd, program, ...args) {
  console.log(`> ${program} ${args.join(' ')}`)
  execFileSync(program, args, { cwd, stdio: 'inherit' })
}

function pack() {
  run('.', 'npm', 'pack', '--silent', '--pack-destination', folder)
  const tarball = join(folder, `${name}-${version}.tgz`)
  run('.', 'npx', 'publint', '--strict', tarball)
  run('.', 'npx', 'attw', '--profile', 'esm-only', '--format', 'ascii', tarball)
  return tarball
}

function importAll(subpaths) {
  const specifiers = subpaths.map((subpath) => name + subpath.slice(1))
  const script = `for (const specifier of ${JSON.stringify(specifiers)}) {
    if (Object.keys(await import(specifier)).length === 0) throw new Error(specifier + ' exports nothing')
  }`
  writeFileSync(join(folder, 'imports.mjs'), script)
  run(folder, 'node', 'imports.mjs')
}

try {
  const source = process.argv.includes('--git') ? `git+${pathToFileURL('.')}` : pack()
  writeFileSync(join(folder, 'package.json'), '{"private": true}')
  run(folder, 'npm', 'install', source)
  for (const command of Object.keys(bin)) run(folder, 'npx', '--no', '--', command, '--help')
  run(folder, 'npx', '--no', name, 'demo')
  // Only an engine's own adapter may need that engine.
  importAll(Object.keys(exports).filter((subpath) => !subpath.endsWith('.json') && !ENGINE_SUBPATHS.includes(subpath)))
  run(folder, 'npm', 'install', ...Object.keys(peerDependencies).map((peer) => `${peer}@${devDependencies[peer]}`))
  importAll(ENGINE_SUBPATHS)
  console.log('The installed package works.')
} finally {
  rmSync(folder, { recursive: true, force: true })
}
