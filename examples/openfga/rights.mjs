// An `access` module that asks OpenFGA whether user:ACTOR is a viewer of document:ID. See docs/recipes.md.
const { FGA_API_URL, FGA_STORE_ID, FGA_MODEL_ID, FGA_API_TOKEN } = process.env

/** OpenFGA's default for one request. */
const MAX_CHECKS = 50
const MAX_OBJECT_LENGTH = 256

/** OpenFGA reads `#`, `:` and `*` as syntax, and takes no white space. Write the tuples in the same way. */
const encode = (name) => name.replace(/[%#:\s\p{Cc}]/gu, encodeURIComponent).replaceAll('*', '%2A')

const objectOf = (id) => `document:${encode(id)}`

async function check(actor, ids, signal) {
  const response = await fetch(`${FGA_API_URL}/stores/${FGA_STORE_ID}/batch-check`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...(FGA_API_TOKEN && { authorization: `Bearer ${FGA_API_TOKEN}` }) },
    body: JSON.stringify({
      authorization_model_id: FGA_MODEL_ID,
      // Otherwise the server's cache may grant a right that was just withdrawn.
      consistency: 'HIGHER_CONSISTENCY',
      checks: ids.map((id, index) => ({
        tuple_key: { user: `user:${encode(actor)}`, relation: 'viewer', object: objectOf(id) },
        correlation_id: String(index),
      })),
    }),
    redirect: 'error',
    signal,
  })
  const reply = await response.text()
  if (!response.ok) throw new Error(`OpenFGA answered with status ${response.status}.`)
  const { result } = JSON.parse(reply)
  return ids.filter((_, index) => {
    // A check that failed comes with status 200. Leaving its id out would look like a lost right.
    if (typeof result[index]?.allowed !== 'boolean') throw new Error('OpenFGA could not decide a check.')
    return result[index].allowed
  })
}

export default async ({ actor, ids }, { signal }) => {
  // No tuple can name a longer id, and asking about one would fail its whole batch.
  const named = ids.filter((id) => [...objectOf(id)].length <= MAX_OBJECT_LENGTH)
  const batches = []
  while (named.length > 0) batches.push(check(actor, named.splice(0, MAX_CHECKS), signal))
  return (await Promise.all(batches)).flat()
}
