import type { Explanation } from '../../reports/explain.js'
import { type Consuming, type DrawnGate, type DrawnSource, type DrawnStep, reach } from '../../reports/marks.js'
import { count, sourceText } from '../../reports/text.js'
import { paint } from './terminal.js'

/** Further back than this, steps are listed flat: a conversation would otherwise run off the screen. */
const MAX_DEPTH = 5
const MAX_SOURCES = 8

interface Branch {
  label: string
  branches?: Branch[]
}

function sourceBranches(sources: DrawnSource[]): Branch[] {
  const labels = sources
    .slice(0, MAX_SOURCES)
    .map((source) =>
      source.fault ? paint('red', `✗ ${sourceText(source)}  ${source.fault}`) : `· ${sourceText(source)}`,
    )
  if (sources.length > MAX_SOURCES)
    labels.push(paint('dim', `and ${count(sources.length - MAX_SOURCES, 'more source')}`))
  return labels.map((label) => ({ label }))
}

const unknownBranches = ({ unknown }: DrawnGate): Branch[] =>
  unknown.map((id) => ({ label: paint('red', `✗ ${id}  provenance_unknown`) }))

function stepLabel(
  { id, label, status, run, repair, faults, isOnPath }: DrawnStep,
  ownRun: string | undefined,
): string {
  const notes = [id, ...(status === 'succeeded' ? [] : [status]), ...(run === ownRun ? [] : [`run ${run}`])]
  return [
    isOnPath ? paint('red', `✗ ${label}`) : label,
    ...(repair ? [paint('yellow', `[${repair}]`)] : []),
    ...faults.map((code) => paint('red', code)),
    paint('dim', `(${notes.join(', ')})`),
  ].join('  ')
}

const draw = (branches: Branch[], indent: string): string[] =>
  branches.flatMap(({ label, branches: below = [] }, index) => {
    const isLast = index === branches.length - 1
    return [`${indent}${isLast ? '└─' : '├─'} ${label}`, ...draw(below, indent + (isLast ? '   ' : '│  '))]
  })

/** Under each step stands what it used. A step is spelt out once. */
export function toTree({ run, answer, lineage: { steps, gate } }: Explanation): string[] {
  const byId = new Map(steps.map((step) => [step.id, step]))
  const shown = new Set<string>()

  function branchesOf({ uses, sources }: Consuming, depth: number): Branch[] {
    if (depth < MAX_DEPTH) {
      const used = uses.flatMap((id) => byId.get(id) ?? []).sort((a, b) => Number(b.isOnPath) - Number(a.isOnPath))
      return [...sourceBranches(sources), ...used.map((step) => branchOf(step, depth + 1))]
    }
    const ancestors = reach(uses, (id) => byId.get(id)?.uses ?? [])
    const flat = steps.filter(({ id }) => ancestors.has(id) && !shown.has(id)).reverse()
    const branches = flat.map((step) => branchOf({ ...step, uses: [] }, 0))
    const label = paint('dim', flat.length > 0 ? 'further back, newest first' : 'further back: see above')
    return [...sourceBranches(sources), ...(uses.length > 0 ? [{ label, branches }] : [])]
  }

  function branchOf(step: DrawnStep, depth: number): Branch {
    if (shown.has(step.id)) return { label: `${step.label}  ${paint('dim', `(${step.id}, see above)`)}` }
    shown.add(step.id)
    return { label: stepLabel(step, run?.id), branches: branchesOf(step, depth) }
  }

  const roots: Branch[] =
    gate && answer ? [{ label: answer.request, branches: [...unknownBranches(gate), ...branchesOf(gate, 0)] }] : []
  for (const step of steps.toReversed()) if (!shown.has(step.id)) roots.push(branchOf(step, 0))
  return roots.flatMap(({ label, branches = [] }) => [label, ...draw(branches, '')])
}
