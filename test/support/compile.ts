import { spawnSync } from 'node:child_process'

const FLAGS = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node']

/** What the compiler has to say about a file, as in a user's project. Empty if it compiles. */
export function typeErrors(file: string, ...flags: string[]): string {
  const { status, stdout, stderr } = spawnSync('npx', ['--no', '--', 'tsc', ...FLAGS, ...flags, file], {
    encoding: 'utf8',
  })
  return status === 0 ? '' : `${stdout}${stderr}` || `tsc ended with ${status}`
}
