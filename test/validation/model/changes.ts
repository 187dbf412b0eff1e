// Section 10 of the contract: what lets a changed source pass.
import { hash, type Item, keyOf, type Receipt, type Source, type State, type Step, texts } from './state.js'

const strictness = ['exact', 'passage', 'access']

export function levelOf(state: State, { source, version, match = 'exact' }: Receipt) {
  const modes = [match, state.providers[source.provider]?.match ?? 'exact']
  return version ? strictness.find((mode) => modes.includes(mode)) : 'access'
}

/** Each line with the offsets of its start, of its end, and of the next line. */
function linesIn(text: string) {
  let start = 0
  return text.split('\n').map((line, index, all) => {
    const found = {
      start,
      end: start + line.length - Number(index < all.length - 1 && line.endsWith('\r')),
      next: start + line.length + 1,
    }
    start = found.next
    return found
  })
}

function passageOf(text: string, range: NonNullable<Item['range']>) {
  const touched = linesIn(text).filter(({ start, next }) => start < range.end && range.start < next)
  return text.slice(touched[0].start, touched.at(-1)!.end)
}

const timesIn = (text: string, passage: string) =>
  linesIn(text).flatMap(({ start }) =>
    linesIn(text).filter(({ end }) => end >= start && text.slice(start, end) === passage),
  ).length

export const hasPassage = (text: string, range: Item['range']) =>
  range !== undefined && passageOf(text, range) !== '' && timesIn(text, passageOf(text, range)) === 1

export function passageHolds({ version, match }: Receipt, now: string) {
  const then = texts.find((text) => hash(text) === version?.sourceHash)
  if (match !== 'passage' || !version?.passage || !version.range || !then) return false
  const { start, end } = version.range
  return hash(then.slice(start, end)) === version.inputSha256 && timesIn(now, passageOf(then, version.range)) > 0
}

export const rereads = (step?: Step) => step?.request.onChange === 'reread'

/** `asked` is the attempt at the gate, if that is this step's. */
export function hasCaughtUp(state: State, step: Step, source: Source, currentHash: string | null, asked?: Receipt[]) {
  const made = state.attempts.filter((attempt) => attempt.step === step)
  const manifests: Item[][] = [
    ...made.map(({ request }) => request.included),
    ...(asked ? [asked.flatMap(({ version }) => version ?? [])] : []),
  ]
  const isWhole = (item?: Item) => item && keyOf(item) === keyOf(source) && !item.range
  const takesOver = (receipt: Receipt) =>
    isWhole(receipt.version) &&
    (levelOf(state, receipt) !== 'access' || receipt.version!.sourceHash === currentHash) &&
    manifests.every((items) => items.some((item) => isWhole(item) && item.sourceHash === receipt.version!.sourceHash))
  const hasResponded = asked !== undefined || made.some(({ delivery }) => delivery === 'responded')
  return rereads(step) && hasResponded && [...step.receipts, ...(asked ?? [])].some(takesOver)
}

export function reachedFrom(roots: Step[], stopsAt: (step: Step) => boolean) {
  const found = new Set(roots)
  for (const step of found)
    for (const parent of stopsAt(step) ? [] : step.parents) if (!parent.isErased) found.add(parent)
  return found
}
