import { spawn } from 'node:child_process'
import { dirname } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { errorCode, unavailable } from '../../driver.js'

const MAX_COMPLAINT_LENGTH = 4096
// An older git lets the repository's own setting switch replace refs on again. No hook or monitor may run.
const SETTINGS = ['core.useReplaceRefs=false', 'core.hooksPath=/dev/null', 'core.fsmonitor=', 'core.splitIndex=false']

function environmentFor(repo: string): NodeJS.ProcessEnv {
  // Under a git hook, GIT_DIR and its like would name another repository.
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG_)/.test(name))
  return {
    ...Object.fromEntries(inherited),
    // Without it, a folder that is no repository would be read as the repository around it.
    GIT_CEILING_DIRECTORIES: dirname(repo),
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_NO_LAZY_FETCH: '1',
    // A git that is too old for the line above finds no protocol to fetch with.
    GIT_ALLOW_PROTOCOL: '',
    GIT_TERMINAL_PROMPT: '0',
    LC_ALL: 'C',
  }
}

export const noRepository = (repo: string) =>
  unavailable(
    "The provider's repository can't be read.",
    `Check that "git -C ${repo} log" works, and "repo" is its top.`,
  )

interface Ending {
  /** `null` if it was killed, or did not start. */
  status: number | null
  /** The end of its standard error. It may quote a path, so it is only matched, never shown. */
  complaint: string
  isInstalled: boolean
}

/** Runs git in one repository, for one request. */
export class Git {
  constructor(
    readonly repo: string,
    readonly signal: AbortSignal,
  ) {}

  start(args: string[], env: NodeJS.ProcessEnv = {}) {
    const child = spawn('git', ['-C', this.repo, ...SETTINGS.flatMap((setting) => ['-c', setting]), ...args], {
      env: { ...environmentFor(this.repo), ...env },
      signal: this.signal,
      killSignal: 'SIGKILL',
    })
    let complaint = ''
    const ended = new Promise<Ending>((resolve) => {
      child.on('error', (error) => resolve({ status: null, complaint, isInstalled: errorCode(error) !== 'ENOENT' }))
      child.on('close', (status) => resolve({ status, complaint, isInstalled: true }))
    })
    child.stderr.on('data', (chunk) => {
      complaint = `${complaint}${chunk}`.slice(-MAX_COMPLAINT_LENGTH)
    })
    // A failure to write shows in how it ends.
    child.stdin.on('error', () => {})
    return { child, ended }
  }

  /** What it printed, or `undefined` if git itself says that it failed. */
  async run(args: string[], { input = '', env = {} } = {}): Promise<string | undefined> {
    const { child, ended } = this.start(args, env)
    child.stdin.end(input)
    const [output, ending] = await Promise.all([buffer(child.stdout), ended])
    if (ending.status === null) throw this.faultFor(ending)
    return ending.status === 0 ? output.toString().replace(/\n$/, '') : undefined
  }

  faultFor({ complaint, isInstalled }: Ending) {
    if (!isInstalled) return unavailable('git is not installed.', 'Install git.')
    if (!complaint.includes('safe.directory')) return noRepository(this.repo)
    return unavailable(
      "The provider's repository belongs to another user, so git does not trust it (safe.directory).",
      `As the gateway's user, run "git config --global --add safe.directory ${this.repo}".`,
    )
  }
}
