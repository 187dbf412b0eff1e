import type { Git } from './command.js'

const NAMES = String.raw`^(core\.autocrlf|lfs\.storage|extensions\.partialclone|remote\..*\.(promisor|fetch|url))$`

/** What matters here of a repository's configuration. */
export interface Settings {
  autocrlf: boolean
  lfsStorage: string
  isPartialClone: boolean
  /** It has remotes, but none says where fetched branches go, as after `git clone --bare`. */
  fetchesNoBranch: boolean
}

const isOn = (value: string | undefined) => value !== undefined && !/^(false|no|off|0|)$/i.test(value)

export async function readSettings(git: Git): Promise<Settings> {
  const entries = (await git.run(['config', '--null', '--get-regexp', NAMES]))?.split('\0') ?? []
  // A name without a value means true. The last of a name counts.
  const values = new Map(entries.map((entry) => [entry.split('\n')[0] ?? '', entry.split('\n')[1] ?? 'true']))
  const anyRemoteHas = (key: string) => [...values].some(([name, value]) => name.endsWith(`.${key}`) && isOn(value))
  return {
    autocrlf: isOn(values.get('core.autocrlf')),
    lfsStorage: values.get('lfs.storage') || 'lfs',
    isPartialClone: values.has('extensions.partialclone') || anyRemoteHas('promisor'),
    fetchesNoBranch: anyRemoteHas('url') && !anyRemoteHas('fetch'),
  }
}
