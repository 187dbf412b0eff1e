// What `doctor` says of a repository that can be read, but may show old content or refuse files.
import type { EntryOf } from '../../config.js'
import type { Git } from './command.js'
import type { Repository } from './repository.js'

async function upstreamOf(git: Git, branch: string): Promise<string | undefined> {
  const tracked = await git.run(['for-each-ref', '--format=%(upstream)', branch])
  const namesakes = branch.replace('refs/heads/', 'refs/remotes/*/')
  return tracked || (await git.run(['for-each-ref', '--count=1', '--format=%(refname)', namesakes])) || undefined
}

async function staleRef(repository: Repository, ref: string): Promise<string | undefined> {
  const { git } = repository
  const name = await git.run(['rev-parse', '--verify', '--quiet', '--symbolic-full-name', ref])
  if (name === 'HEAD') return 'HEAD is detached, so it follows no branch. Set "ref" to the branch that you mean.'
  if (!name?.startsWith('refs/heads/')) return undefined
  if ((await repository.settings()).fetchesNoBranch)
    return `"git fetch" moves no branch of this clone, so old content would pass. Clone with "git clone --mirror".`
  const upstream = await upstreamOf(git, name)
  if (!upstream || upstream === name) return undefined
  const [branch, remote] = [name, upstream].map((full) => full.replace(/^refs\/\w+\//, ''))
  const behind = Number(await git.run(['rev-list', '--count', `${name}..${upstream}`, '--']))
  const fix = `Set "ref: ${remote}", or update the branch with "git pull --ff-only".`
  if (behind > 0)
    return `The branch ${branch} is ${behind} commit${behind === 1 ? '' : 's'} behind its upstream ${remote}, so old content passes. ${fix}`
  return upstream.startsWith('refs/remotes/')
    ? `"git fetch" moves ${remote}, but not the branch ${branch}. ${fix}`
    : undefined
}

async function conversions({ git }: Repository, tip: string, isWritable: boolean): Promise<string | undefined> {
  const lines = await git.run(['grep', '-h', '-v', '^ *#', tip, '--', ':(glob)**/.gitattributes'])
  if (/\sfilter=(?!lfs(\s|$))/.test(lines ?? ''))
    return 'A .gitattributes names a filter. The provider runs none: it reads such files as they were committed. Use a "files" provider on a checkout for them.'
  return isWritable && /\s(ident(\s|$)|working-tree-encoding=)/.test(lines ?? '')
    ? 'A .gitattributes has git rewrite files (ident or working-tree-encoding). An agent must announce such a file as it will be committed.'
    : undefined
}

export async function warningsOf(repository: Repository, { ref, writable }: EntryOf<'git'>): Promise<string[]> {
  const [tip, namesake] = await repository.tipsOf(ref)
  const warnings = [
    namesake &&
      `More than one tag or branch is named ${ref}, and a file in which they differ is refused. Write the name in full, like refs/heads/${ref}.`,
    await staleRef(repository, ref),
    (await repository.settings()).isPartialClone &&
      'This is a partial clone, and a file that it lacks is refused. Clone without --filter.',
    await conversions(repository, tip, writable === true),
  ]
  return warnings.filter((warning) => typeof warning === 'string')
}
