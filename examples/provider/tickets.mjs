// A provider of support tickets. The Maps stand for your own system's API.
import { defineProvider } from 'source-recheck/extension'

const queuesByActor = new Map([['alice', ['T']]])
const tickets = new Map([
  ['T-1', { version: 3, body: 'The parcel came back unopened.' }],
  ['T-2', { version: 1, body: 'Please refund order 1042.' }],
])

// With a real API, pass `signal` to fetch, and let an outage throw: it must never look like `missing`.
async function fetchTickets(ids, { signal }) {
  signal.throwIfAborted()
  return new Map(ids.map((id) => [id, tickets.get(id)]))
}

async function fetchQueuesOf(actor, { signal }) {
  signal.throwIfAborted()
  return queuesByActor.get(actor) ?? []
}

export default defineProvider({
  async recheck({ actor, sources }, { signal }) {
    const ids = sources.map(({ id }) => id)
    const [queues, found] = await Promise.all([fetchQueuesOf(actor, { signal }), fetchTickets(ids, { signal })])
    return {
      sources: sources.map(({ id, content }) => {
        // The right comes first, and outlives the ticket: T-1 is in the queue T.
        if (!queues.includes(id.split('-')[0])) return { id, status: 'forbidden' }
        const ticket = found.get(id)
        if (!ticket) return { id, status: 'missing' }
        return content
          ? { id, status: 'ok', text: ticket.body, revision: String(ticket.version) }
          : { id, status: 'ok' }
      }),
    }
  },
})
