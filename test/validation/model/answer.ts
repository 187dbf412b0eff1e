// The part of an answer that is compared, from the model's side and from the gateway's.
import type { Answer } from '../../support/gateway.js'
import { type Fault, isRetryable } from './gate.js'
import { keyOf, lineageOf, type Step } from './state.js'

const sorted = (texts: string[]) => [...new Set(texts)].sort()

export const idsOf = (steps: Iterable<{ id: string }>) => sorted([...steps].map(({ id }) => id))

const line = ({ code, source, actor }: any, holder?: string) =>
  [code, source && keyOf(source), actor && `for ${actor.replace(/^mem_.*/, '?')}`, holder && `in ${holder}`]
    .filter(Boolean)
    .join(' ')

/** Faults of one code and source are one reason, so one that names no step shows only if none of them does. */
export function linesOf(faults: Fault[]) {
  const lines = faults.map((it) => line(it, isRetryable(it) ? undefined : (it.holder?.id ?? it.unknown)))
  return sorted(lines.filter((it) => !lines.some((other) => other.startsWith(`${it} in `))))
}

const linesOfReasons = (reasons: any[]) =>
  sorted(reasons.flatMap((reason) => (reason.steps?.length ? reason.steps : [undefined]).map((id) => line(reason, id))))

export function decision(verdict: string, faults: Fault[] = [], redo: Step[] = [], drop: Step[] = []) {
  // Steps on a cycle are each other's ancestors, so any order will do for them.
  const order = redo.flatMap((child) =>
    redo.filter((it) => lineageOf([child]).has(it) && !lineageOf([it]).has(child)).map((it) => [it.id, child.id]),
  )
  return { verdict, reasons: linesOf(faults), notices: [] as string[], redo: idsOf(redo), drop: idsOf(drop), order }
}

export const denial = (faults: Fault[], redo?: Step[], drop?: Step[]) => ({
  status: faults.every(isRetryable) ? 503 : 409,
  code: 'denied',
  ...decision('deny', faults, redo, drop),
})

export const conflict = (code: string) => ({ status: 409, code })

export const notFound = { status: 404, code: 'not_found' }

const withoutContent = ({ text: _text, passage, ...item }: any) => ({ ...item, passage: passage && true })

/** `order` gives pairs of parent and child, and those that `redo` keeps come back. */
export function summary({ status, body = {} }: Answer, order: string[][] = []) {
  const redo = body.decision?.redo.map(({ step }) => step)
  return {
    status,
    code: body.code,
    ...(body.decision && {
      verdict: body.decision.verdict,
      reasons: linesOfReasons(body.decision.reasons),
      notices: linesOfReasons(body.decision.notices ?? []),
      redo: redo.toSorted(),
      drop: body.decision.drop.toSorted(),
      order: order.filter(([parent, child]) => redo.indexOf(parent) < redo.indexOf(child)),
    }),
    results: body.results?.map(({ fresh, reasons, verdict, notices = [] }) => ({
      fresh,
      reasons: linesOfReasons(reasons),
      verdict,
      notices: linesOfReasons(notices),
    })),
    changed: body.changed?.map(keyOf).sort(),
    items: (body.item ? [body.item] : body.items)?.map(withoutContent),
    rejected: body.rejected && linesOfReasons(body.rejected),
    step: body.step?.status,
    run: body.run?.status,
    steps: body.steps?.map(({ id, status }) => `${id} ${status}`).sort(),
    discarded: body.discarded?.toSorted(),
    erasedRuns: body.erasedRuns,
  }
}
