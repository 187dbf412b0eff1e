// Installs both packages in empty folders, as a user would, and uses all of them.
// With --git, source-recheck comes from this repository's HEAD instead of its tarball.
import assert from 'node:assert/strict'
import { copyFileSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { install, newProject, run, scratch } from './package-checks/npm.mjs'

const ENGINE_SUBPATHS = ['./langgraph', './langchain', './ai-sdk', './temporal']
const UNSUPPORTED_ENGINES = ['ai@5', '@langchain/langgraph@<1.4.18', '@temporalio/common@<1.27.0']
const CLIENT_LIMITS = { packages: 5, bytes: 3 * 2 ** 20 }

const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
const [gateway, client] = [manifestIn('.'), manifestIn('packages/client')]

function pack(folder, { name, version }) {
  run(folder, 'npm', 'pack', '--silent', '--pack-destination', scratch)
  const tarball = join(scratch, `${name}-${version}.tgz`)
  run('.', 'npx', 'publint', '--strict', tarball)
  run('.', 'npx', 'attw', '--profile', 'esm-only', '--format', 'ascii', '--quiet', tarball)
  return tarball
}

const specifiersOf = ({ name, exports }, forEngines) =>
  Object.keys(exports)
    .filter((subpath) => !subpath.endsWith('.json') && ENGINE_SUBPATHS.includes(subpath) === forEngines)
    .map((subpath) => name + subpath.slice(1))

function runCheck(project, name, ...args) {
  copyFileSync(new URL(`package-checks/${name}`, import.meta.url), join(project, name))
  run(project, 'node', name, ...args)
}

function checkClientAlone(tarball) {
  const project = newProject()
  install(project, tarball)
  runCheck(project, 'imports.mjs', ...specifiersOf(client, false))

  const installed = join(project, 'node_modules')
  const files = readdirSync(installed, { recursive: true }).filter((path) => statSync(join(installed, path)).isFile())
  const bytes = files.reduce((sum, path) => sum + statSync(join(installed, path)).size, 0)
  const packages = Object.keys(JSON.parse(readFileSync(join(installed, '.package-lock.json'), 'utf8')).packages).length
  console.log(`${client.name} installs ${packages} packages and ${(bytes / 2 ** 20).toFixed(2)} MiB.`)
  assert(packages <= CLIENT_LIMITS.packages && bytes <= CLIENT_LIMITS.bytes, 'The client package is too large.')
  assert.deepEqual(
    files.filter((path) => /\.(node|gyp|wasm)$/.test(path)),
    [],
    'The client package has native code.',
  )

  // Without skipLibCheck, so that a type from a package that is not installed shows.
  const reexports = specifiersOf(client, false).map(
    (specifier, index) => `export * as part${index} from '${specifier}'`,
  )
  writeFileSync(join(project, 'types.mts'), reexports.join('\n'))
  run(project, resolve('node_modules/.bin/tsc'), '--noEmit', '--strict', '--module', 'nodenext', 'types.mts')
}

/** The first version of each engine that the docs name, so that they promise none which is not tried. */
function oldestEngines() {
  const ranges = [...readFileSync('docs/supported.md', 'utf8').matchAll(/`(\S+)@\^([\d.]+)`/g)]
  const oldest = new Map(ranges.reverse().map(([, name, version]) => [name, `${name}@${version}`]))
  return [...oldest.values()]
}

function checkBoth(gatewaySource, clientTarball) {
  const project = newProject()
  if (gatewaySource.startsWith('git+')) run(project, 'npm', 'config', 'set', 'allow-git=root', '--location=project')
  install(project, gatewaySource, clientTarball)
  for (const command of Object.keys(gateway.bin)) run(project, 'npx', '--no', '--', command, '--help')
  run(project, 'npx', '--no', gateway.name, 'demo')
  // Only an engine's own adapter may need that engine.
  runCheck(project, 'imports.mjs', ...specifiersOf(gateway, false))
  runCheck(project, 'two-packages.mjs')

  install(project, ...UNSUPPORTED_ENGINES)
  const newestEngines = Object.keys(gateway.peerDependencies).map((peer) => `${peer}@latest`)
  for (const engines of [oldestEngines(), newestEngines]) {
    install(project, '--save-exact', ...engines)
    runCheck(project, 'imports.mjs', ...specifiersOf(gateway, true), ...specifiersOf(client, true))
    runCheck(project, 'engines.mjs', gateway.name, client.name)
  }
}

try {
  const clientTarball = pack('packages/client', client)
  checkClientAlone(clientTarball)
  checkBoth(process.argv.includes('--git') ? `git+${pathToFileURL('.')}` : pack('.', gateway), clientTarball)
  console.log(`Both packages work on Node ${process.version}.`)
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
