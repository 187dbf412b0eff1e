// A provider of support tickets. The Map stands for your own system's API.
import { defineProvider } from 'source-recheck/extension'

const tickets = new Map([
  ['T-1', { version: 3, readers: ['alice'], body: 'The parcel came back unopened.' }],
  ['T-2', { version: 1, readers: ['alice'], body: 'Please refund order 1042.' }],
])

// With a real API, pass `signal` to fetch, and let an outage throw: it must never look like `missing`.
async function fetchTickets(ids, { signal }) {
  signal.throwIfAborted()
  return new Map(ids.map((id) => [id, tickets.get(id)]))
}

export default defineProvider({
  async recheck({ actor, sources }, { signal }) {
    const found = await fetchTickets(
      sources.map(({ id }) => id),
      { signal },
    )
    return {
      sources: sources.map(({ id, content }) => {
        const ticket = found.get(id)
        if (!ticket) return { id, status: 'missing' }
        if (!ticket.readers.includes(actor)) return { id, status: 'forbidden' }
        return content
          ? { id, status: 'ok', text: ticket.body, revision: String(ticket.version) }
          : { id, status: 'ok' }
      }),
    }
  },
})
