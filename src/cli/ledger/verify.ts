import { VerificationError, type VerifiedBundle, verifyBundle } from '../../ledger/verify/index.js'
import { parseVerifierKey } from '../../ledger/verify/note.js'
import { ConfigError } from '../../protocol/errors.js'
import { Exit, exitCodes } from '../exit.js'
import { printable, readSaved } from './files.js'

function parse(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    throw new VerificationError('malformed', 'The file is not JSON.')
  }
}

function* linesOf({ checkpoint, step, steps, decisions }: VerifiedBundle): Generator<string> {
  yield `Verified step ${step} against ${checkpoint.origin} at ${checkpoint.size} entries.`
  for (const { id, name, status, outputSha256, run, sources, onChange, audience, edits = [] } of steps) {
    yield ''
    yield `Step ${name} (${id}): ${status}, in ${run.status} run ${run.id} of ${run.actor}`
    if (onChange) yield '  rereads what has changed'
    if (audience) yield `  audience  ${audience.join(', ')}`
    if (outputSha256) yield `  output    ${outputSha256}`
    for (const { kind, provider, id, sourceHash = '', range, match } of sources) {
      const part = range ? ` bytes ${range.start}-${range.end}` : ''
      yield `  ${kind.padEnd(8)}  ${provider}:${id}${part}  ${sourceHash}${match ? `  match: ${match}` : ''}`
    }
    for (const { provider, id, from, to, observed } of edits)
      yield `  ${observed ? 'mutated ' : 'wrote   '}  ${provider}:${id}  ${from ?? 'nothing'} to ${to ?? 'nothing'}`
  }
  yield ''
  yield 'Decisions'
  for (const {
    at,
    verdict,
    action,
    consumer,
    step = '',
    checkedSources,
    reasons,
    notices,
    dropped,
    audience,
    excused = [],
  } of decisions) {
    const why = reasons.length > 0 ? ` (${reasons.join(', ')})` : ''
    yield `  ${at}  ${verdict}${why}  ${action} for ${consumer}, sources checked: ${checkedSources}  ${step}`
    if (audience) yield `    audience: ${audience.join(', ')}`
    if (notices) yield `    noticed: ${notices.join(', ')}`
    if (dropped) yield `    dropped: ${dropped.join(', ')}`
    for (const { source, by } of excused) yield `    changed, and passed by ${by}: ${source.provider}:${source.id}`
  }
}

export function verify(file: string, { key, json }: { key: string; json?: boolean }): void {
  try {
    parseVerifierKey(key)
  } catch {
    throw new ConfigError('--key must be the verifier key itself, NAME+ID+BASE64, as the route ledger/keys gives it.')
  }
  const text = readSaved(file)
  try {
    const verified = verifyBundle(parse(text), key)
    if (json) console.log(JSON.stringify({ verified: true, ...verified }))
    else console.log([...linesOf(verified)].map((line) => printable(line).trimEnd()).join('\n'))
  } catch (error) {
    if (!(error instanceof VerificationError)) throw error
    if (json) console.log(JSON.stringify({ verified: false, code: error.code, detail: error.message }))
    throw new Exit(exitCodes.refused, printable(`${file} does not verify. ${error.message}`))
  }
}
