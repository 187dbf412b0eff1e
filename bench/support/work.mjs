const PROJECT = '/v1/projects/default'
const OUTPUT = '0'.repeat(64)

export const sourceIds = (count, bytes, { name = 'page', delayMs = 0 } = {}) =>
  Array.from({ length: count }, (_, index) => `${name}-${index}:${bytes}:${delayMs}`)

export async function newRun(gateway, actor = 'alice') {
  const path = `${PROJECT}/runs/${(await gateway.post(`${PROJECT}/runs`, { actor })).run.id}`
  return {
    path,
    /** A whole step that uses `parents` and reads `ids`, each an id or a whole ref. */
    async step(ids, parents = [], provider = 'wiki') {
      const { step } = await gateway.post(`${path}/steps`, {
        name: 'step',
        uses: parents.map((parent) => ({ step: parent })),
      })
      if (ids.length > 0)
        await gateway.post(`${PROJECT}/steps/${step.id}/read`, {
          sources: ids.map((id) => (id.id ? id : { provider, id })),
        })
      await gateway.post(`${PROJECT}/steps/${step.id}/finish`, { outcome: 'succeeded', outputSha256: OUTPUT })
      return step.id
    },
  }
}

/** A function that passes one gate, and throws unless that was an allow of `sources` sources. */
export function gateOver(target, run, uses, sources, audience) {
  const body = JSON.stringify({ consumer: 'judge', uses, audience })
  return async () => {
    const { text } = await target.send(`${run.path}/gate`, body)
    const { decision } = JSON.parse(text)
    if (decision?.verdict !== 'allow' || decision.checkedSources !== sources)
      throw new Error(`Not the expected allow: ${text.slice(0, 300)}`)
  }
}
