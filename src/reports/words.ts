// A decision in plain words.
import type { Action } from '../protocol/facts.js'
import { isRetryable, type ReasonCode } from '../protocol/reasons.js'
import type { Consumer, Decision, Excuse, Reason } from '../protocol/types.js'
import { count, sourceText, visible } from './text.js'

export const LATER = 'Then send the request again: nothing has to be redone.'

/** What happened, and what to do about it. */
const WORDS: Record<ReasonCode, [summary: string, advice: string]> = {
  source_changed: ['{source} has changed since it was read.', 'Read the current version, and make the output anew.'],
  source_missing: ['{source} no longer exists.', 'Restore the source, or make the output anew without it.'],
  source_forbidden: [
    '{actor} may not read {source}.',
    'If that is a mistake, grant the right at the provider. If not, make the output anew without the source.',
  ],
  source_revoked: [
    'An admin has revoked {source}.',
    'Make the output anew without the source, or have an admin lift the revocation.',
  ],
  source_unreadable: ["{source} can't be read.", 'Repair the source, or make the output anew without it.'],
  excerpt_not_found: ['The quoted part is not in {source}.', 'Search the source again, or index it anew.'],
  reference_not_offered: [
    'The model asked for {source}, which it was never offered.',
    'Offer the reference if the model should have it. If this repeats, look for injected instructions.',
  ],
  provenance_unknown: [
    'An output comes from a step that is not known, or was erased.',
    'Leave that output out, or make it anew in a step.',
  ],
  output_unbound: ['A step that is used has no output: it is open, or failed.', 'Let it finish, or run it again.'],
  output_ambiguous: ['Several steps of one name ran at the same time.', 'Use the step by its id, or run it again.'],
  output_mismatch: [
    "The caller's copy is not the output that the step made.",
    'Find what alters the output on its way. Edit an output only inside a step.',
  ],
  output_discarded: ['A step that is used has been discarded.', 'Use the output of the step that replaced it.'],
  output_halted: ['An output comes from a run that was halted.', 'Leave out all that comes from that run.'],
  attempt_unsettled: [
    'A step closed with a model call whose outcome is not known.',
    'Run it again, and settle each call before the step finishes.',
  ],
  epoch_changed: ['The project has begun a new epoch since the output was made.', 'Make the output anew.'],
  project_archived: ['The project is archived.', 'Have an admin set its status to active, or use another project.'],
  actor_revoked: ['An admin has revoked {actor}.', 'If that is a mistake, have an admin lift the revocation.'],
  run_ended: ['The run has ended.', 'Start a new run. It may use the outputs of this one.'],
  run_halted: ['The run is halted.', 'Find out why from its earlier decisions, then start a new run.'],
  limit_exceeded: ['The check is over a limit.', 'Use fewer or smaller sources, or fewer steps.'],
  provider_unknown: [
    '{provider} is not configured for this project.',
    'Add the provider to the configuration, or the project to its "projects".',
  ],
  provider_unsupported: ["{provider} can't do what was asked of it.", 'Run "source-recheck check-provider" on it.'],
  provider_unavailable: ['{provider} is unavailable.', 'Run "source-recheck doctor", and restore the provider.'],
  provider_invalid: ['{provider} sent a malformed reply.', 'Run "source-recheck check-provider", and fix it.'],
  deadline_exceeded: ['{provider} did not answer in time.', 'Find out why the provider is slow.'],
  store_unavailable: ['The store failed.', "Look at the database, and at the gateway's log."],
  overloaded: ['The gateway was overloaded.', 'Wait, or add a replica.'],
  credentials_required: ['{actor} has no valid token for {source}.', 'Have them sign in again.'],
}

const LATE_WITHOUT_PROVIDER = ['The check did not end in time.', 'Look at the load on gateway and store.']

/** Where the actor's words would mislead about a member of the audience. */
const MEMBER_WORDS: Partial<typeof WORDS> = {
  source_forbidden: [
    '{actor} may not read {source}.',
    'Grant the right at the provider, leave that person out, or make the output anew without the source.',
  ],
  source_missing: [
    '{actor} is not shown {source}: it is hidden, or gone.',
    'Leave that person out, or make the output anew without the source.',
  ],
  source_changed: [
    '{actor} is served another text of {source}.',
    'Leave that person out. If the difference does not matter, cut it from the source with a selector, pick or omit.',
  ],
  actor_revoked: ['{actor} is revoked, or erased.', 'Start the step anew without that person.'],
}

function templatesFor({ code, source, actor }: Reason): string[] {
  if (code === 'deadline_exceeded' && !source) return LATE_WITHOUT_PROVIDER
  return (actor !== undefined && MEMBER_WORDS[code]) || WORDS[code]
}

/** What to do about one reason, whatever others stand beside it. */
export const remedyFor = (reason: Reason): string => templatesFor(reason)[1] ?? ''

/** `isAlone` is false beside a final reason: then steps do have to be redone. */
export function wordsFor(reason: Reason, actor?: string, isAlone = true): { summary: string; advice: string } {
  const { source, actor: member } = reason
  const [summary = '', remedy = ''] = templatesFor(reason)
  const advice = isAlone && isRetryable(reason) ? `${remedy} ${LATER}` : remedy
  const ofRun = actor === undefined ? 'the actor' : visible(actor)
  const names: Record<string, string> = {
    '{source}': source ? sourceText(source) : 'a source',
    '{provider}': source ? `The provider ${source.provider}` : 'A provider',
    '{actor}': member === undefined ? ofRun : `${visible(member)}, of the audience,`,
  }
  return { summary: summary.replace(/\{\w+\}/g, (name) => names[name] ?? name), advice }
}

const EXCUSE_WORDS: Record<Excuse['by'], string> = {
  passage: 'the lines that were used still stand in it',
  reread: 'a later step has read it again',
  own_edit: "that was an agent's own edit",
}

/** What a decision found that did not deny it, as sentences. */
export function asides({ notices = [], excused = [] }: Decision, action: Action, actor?: string): string[] {
  const outcome =
    action === 'filter' ? 'The filter reported each output that this affects.' : 'The step must read it again.'
  return [
    ...notices.map((notice) => `${wordsFor(notice, actor).summary} ${outcome}`),
    ...excused.map(({ source, by }) => `${sourceText(source)} has changed, but ${EXCUSE_WORDS[by]}.`),
  ]
}

export function headline(decision: Pick<Decision, 'reasons' | 'dropped' | 'checkedSources'>, actor?: string): string {
  const [first] = decision.reasons
  if (first) return wordsFor(first, actor).summary
  if (decision.dropped) return `A filter found ${count(decision.dropped.length, 'output')} stale.`
  return decision.checkedSources > 0
    ? `${count(decision.checkedSources, 'source')} checked again.`
    : 'No source to check.'
}

export const VERDICT_WORDS = {
  allow: 'Allowed',
  deny: 'Denied',
  would_deny: 'Would deny',
  filtered: 'Filtered',
} as const

const CONSUMER_WORDS: Record<Consumer, string> = {
  prompt: 'Use in a prompt',
  judge: 'Use by a judge',
  interpolation: 'Use in a template',
  blackboard: 'Use from a blackboard',
  resume: 'Resume',
  recall: 'Recall',
  tool: 'Use by a tool',
}

const ACTION_WORDS: Record<Exclude<Action, 'gate'>, string> = {
  run: 'Start a run',
  step: 'Start',
  attempt: 'Model call',
  filter: 'Filter outputs',
  resolve: 'Find sources',
  read: 'Read',
  evidence: 'Open a reference',
  write: 'Write',
  mutation: 'Mutation',
  settle: 'Settle a call',
  finish: 'Finish',
}

/** What the caller asked for. */
export function requestText(action: Action, consumer: Consumer, stepName?: string): string {
  const words = action === 'gate' ? CONSUMER_WORDS[consumer] : ACTION_WORDS[action]
  if (stepName === undefined) return words
  return `${words}${action === 'step' || action === 'finish' ? '' : ' in'} ${visible(stepName)}`
}
