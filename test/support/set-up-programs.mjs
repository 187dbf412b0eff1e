// Fetches the servers and the browser that the tests need and this machine lacks. It needs no root, and installs nothing
// system-wide: the programs go into a temporary folder, which later runs use again.
import { execFileSync } from 'node:child_process'
import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'

const subfolders = (folder) => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [])
const postgresFolders = (root) => subfolders(join(root, 'usr/lib/postgresql')).map((version) => join(version, 'bin'))

/** `folders` are where the Debian package puts the program. `setting` is a variable that names it instead. */
const PROGRAMS = [
  { name: 'initdb', debian: 'postgresql', folders: postgresFolders, conda: 'postgresql' },
  { name: 'pgbouncer', debian: 'pgbouncer', folders: (root) => [join(root, 'usr/sbin')] },
  { name: 'tinyproxy', debian: 'tinyproxy-bin', folders: (root) => [join(root, 'usr/bin')] },
  {
    name: 'chromium',
    debian: 'chromium',
    folders: (root) => [join(root, 'usr/lib/chromium')],
    setting: 'CHROMIUM_PATH',
  },
  { name: 'temporal', conda: 'temporalio-cli', setting: 'TEMPORAL_CLI' },
  { name: 'weed', conda: 'seaweedfs' },
  { name: 'gitea', conda: 'gitea' },
  { name: 'cerbos', npm: 'cerbos@0.51.0' },
]

const has = (name, more = []) =>
  [...process.env.PATH.split(delimiter), ...more].some((folder) => existsSync(join(folder, name)))

const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 'ignore', 'pipe'] })

/** Not in the home folder: under root, Postgres runs as another user, who must be able to read it. */
export function toolsFolder() {
  const uid = process.getuid?.()
  const folder = join(tmpdir(), `source-recheck-tools-${uid}`)
  mkdirSync(folder, { recursive: true, mode: 0o755 })
  if (uid !== undefined && lstatSync(folder).uid !== uid) throw new Error(`${folder} belongs to another user.`)
  return folder
}

/** Unpacks the package and what it lacks, and writes a script for each program that finds the unpacked libraries. */
function fromDebian({ debian, folders }, home) {
  const [lists, cache, root] = [join(home, 'lists'), join(home, 'cache'), join(home, 'root')]
  for (const folder of [join(lists, 'partial'), join(cache, 'archives/partial'), join(home, 'bin')]) {
    mkdirSync(folder, { recursive: true })
  }
  const apt = ['-qq', '-o', `Dir::State::Lists=${lists}`, '-o', `Dir::Cache=${cache}`, '-o', 'Debug::NoLocking=1']
  run('apt-get', ...apt, 'update')
  run('apt-get', ...apt, 'install', '--download-only', '--no-install-recommends', debian)
  for (const file of subfolders(join(cache, 'archives'))) if (file.endsWith('.deb')) run('dpkg', '-x', file, root)
  for (const folder of [lists, cache]) rmSync(folder, { recursive: true })

  const libraries = [...subfolders(join(root, 'usr/lib')), ...subfolders(join(root, 'lib'))]
    .filter((folder) => folder.includes('-linux-'))
    .flatMap((folder) => [folder, join(folder, 'pulseaudio')])
  for (const folder of folders(root)) {
    for (const name of readdirSync(folder)) {
      const script = `#!/bin/sh\nLD_LIBRARY_PATH='${libraries.join(':')}' exec '${join(folder, name)}' "$@"\n`
      writeFileSync(join(home, 'bin', name), script, { mode: 0o755 })
    }
  }
}

function fromConda({ conda }, home) {
  const manager = ['micromamba', 'mamba', 'conda'].find((name) => has(name))
  run(manager, 'create', '-y', '-q', '--copy', '-p', home, '--override-channels', '-c', 'conda-forge', conda)
}

/** Links the binary itself: the package's own command starts it as a child, which would outlive a kill. */
function fromNpm({ name, npm }, home) {
  run('npm', 'install', '--prefix', home, '--ignore-scripts', '--no-audit', '--no-fund', npm)
  const binary = `${name}-${process.platform}-${process.arch}`
  mkdirSync(join(home, 'bin'))
  symlinkSync(join(home, 'node_modules', `@${name}`, binary, binary), join(home, 'bin', name))
}

/** Answers with the program's folder, or `undefined` if it could not be had. */
function fetchProgram(program) {
  const home = join(toolsFolder(), program.name)
  const done = join(home, 'done')
  const ways = [
    program.debian && has('apt-get') && fromDebian,
    program.conda && ['micromamba', 'mamba', 'conda'].some((name) => has(name)) && fromConda,
    program.npm && fromNpm,
  ]
  for (const way of ways) {
    if (!way || existsSync(done)) continue
    console.error(`Fetching ${program.name} for the tests, into ${home}.`)
    try {
      rmSync(home, { recursive: true, force: true })
      way(program, home)
      if (!existsSync(join(home, 'bin', program.name))) throw new Error('The package does not hold it.')
      writeFileSync(done, '')
    } catch (error) {
      console.error(`That failed: ${error.message}`)
    }
  }
  return existsSync(done) ? join(home, 'bin') : undefined
}

/** Puts each program that can be had on PATH. The tests that need another say that they were left out. */
export function setUpPrograms() {
  for (const program of PROGRAMS) {
    if (process.env[program.setting] || has(program.name, program.folders?.('/'))) continue
    const folder = fetchProgram(program)
    if (folder) process.env.PATH += delimiter + folder
  }
}
