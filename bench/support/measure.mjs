const ROUNDS = 7

export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)]

export const median = (values) => quantile(values, 0.5)

export async function timeMs(work) {
  const startedAt = performance.now()
  await work()
  return performance.now() - startedAt
}

/** The median time of one call, when none runs beside it. */
export const latencyMs = (work, calls) => async () => {
  const times = []
  while (times.length < calls) times.push(await timeMs(work))
  return median(times)
}

/** Calls a second, with each client calling again as soon as it has its answer. */
export const perSecond = (clients, durationMs) => async () => {
  let calls = 0
  const endsAt = performance.now() + durationMs
  const keepCalling = async (client) => {
    for (; performance.now() < endsAt; calls++) await client()
  }
  const tookMs = await timeMs(() => Promise.all(clients.map(keepCalling)))
  return (calls / tookMs) * 1000
}

/** Measures both sides in turn, the order swapped each round, after two rounds to warm up. */
export async function interleave(measureWork, measureAgainst) {
  const rounds = []
  for (let round = -2; round < ROUNDS; round++) {
    const early = round % 2 ? await measureAgainst() : undefined
    const work = await measureWork()
    const against = early ?? (await measureAgainst())
    if (round >= 0) rounds.push({ work, against, ratio: work / against })
  }
  const column = (name) => rounds.map((round) => round[name])
  const ratios = column('ratio')
  return {
    work: median(column('work')),
    against: median(column('against')),
    ratio: median(ratios),
    low: Math.min(...ratios),
    high: Math.max(...ratios),
  }
}

export function report(title, unit, { work, against, ratio, low, high }, { must, goal, isHigherBetter = false }) {
  const meets = (target) => (isHigherBetter ? ratio >= target : ratio <= target)
  const verdict = meets(goal) ? 'meets the goal' : meets(must) ? 'meets the must' : 'MISSES the must'
  const figure = (value) => `${value.toFixed(value < 100 ? 2 : 0)} ${unit}`
  console.log(title)
  console.log(
    `  ${ratio.toFixed(2)}× (${low.toFixed(2)} to ${high.toFixed(2)}): ${figure(work)} against ${figure(against)}; must ${must}×, goal ${goal}×: ${verdict}`,
  )
}
