// Which rounds of a chat must go. A round is a message with the results of its tool calls.
import { assertRereadOptions } from '../../client/adapter.js'
import type { FilterOptions, Handle, RereadOptions, Run } from '../../client/index.js'

export interface CutOptions extends RereadOptions {
  /** Cuts what one of these may not see, too. */
  audience?: readonly string[] | undefined
  /** Cuts only what a gate would really deny. In a project in `observe` mode, that is what the project enforces. */
  onlyEnforced?: boolean | undefined
}

export interface JudgedRound {
  uses: readonly Handle[]
  /** It has a tool call without a result. */
  isWaiting: boolean
}

export async function staleRounds<Round extends JudgedRound>(
  run: Run,
  rounds: readonly Round[],
  { onlyEnforced, onChange, maxRereadBytes, audience }: CutOptions,
): Promise<Set<Round>> {
  assertRereadOptions({ onChange, maxRereadBytes })
  const stale = new Set<Round>()

  /** Answers whether a use that passed went with its round. The rest may have passed by that one's own edits. */
  async function cut(judged: readonly Round[], options: FilterOptions): Promise<boolean> {
    const dropped = new Set(
      (await run.filter([...new Set(judged.flatMap(({ uses }) => uses))], { ...options, audience })).dropped,
    )
    const found = judged.filter(({ uses }) => uses.some((use) => dropped.has(use)))
    for (const round of found) stale.add(round)
    return found.some(({ uses }) => uses.some((use) => !dropped.has(use)))
  }

  // A tool never rereads, so its call would be denied and never get a result.
  const waiting = onChange === 'reread' ? rounds.filter(({ isWaiting }) => isWaiting) : []
  if (waiting.length > 0) await cut(waiting, { onlyEnforced })
  const remaining = () => rounds.filter((round) => !stale.has(round))
  while (await cut(remaining(), { onlyEnforced, onChange, maxRereadBytes }));
  return stale
}

/** For a rereading call. `listed` stand for all the rounds, so one short filter shows that none must go. */
export async function unrereadable<Round extends JudgedRound>(
  run: Run,
  rounds: readonly Round[],
  listed: readonly Handle[],
  { maxRereadBytes, audience }: CutOptions,
): Promise<Set<Round>> {
  const options = { onlyEnforced: true, onChange: 'reread', maxRereadBytes, audience } as const
  const isWhole =
    !rounds.some(({ isWaiting }) => isWaiting) &&
    (listed.length === 0 || (await run.filter(listed, options)).dropped.length === 0)
  return isWhole ? new Set() : staleRounds(run, rounds, options)
}

/** The person's question stays the last message, and nothing comes between a tool call and its result. */
export const withNote = <Message>(messages: readonly Message[], note: Message, endsInQuestion: boolean): Message[] =>
  messages.toSpliced(endsInQuestion ? -1 : messages.length, 0, note)
