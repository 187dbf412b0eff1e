// An HTTP provider in a process of its own. An id says how to answer: `NAME:BYTES:DELAY_MS`.
// Below the path /silent, an actor named `silent` gets no answer. Below /access, it is a policy server 20 ms away that permits all.
import { createServer } from 'node:http'
import { pipeline } from 'node:stream/promises'
import { textOf } from './text.mjs'

const LARGE_BYTES = 1 << 20
const encoded = new Map()

/** Encoding a large text anew for each reply would make this process the slow one. */
function* largeReply(sources) {
  for (const [index, { id }] of sources.entries()) {
    const text = textOf(id)
    if (!encoded.has(text.length)) encoded.set(text.length, Buffer.from(JSON.stringify(text)))
    yield `${index ? ',' : '{"sources":['}{"id":${JSON.stringify(id)},"status":"ok","text":`
    yield encoded.get(text.length)
    yield '}'
  }
  yield ']}'
}

function answer({ sources }, response) {
  response.setHeader('content-type', 'application/json')
  if (textOf(sources[0].id).length >= LARGE_BYTES) return pipeline(largeReply(sources), response).catch(() => {})
  response.end(
    JSON.stringify({
      sources: sources.map(({ id, content }) => ({ id, status: 'ok', text: content ? textOf(id) : undefined })),
    }),
  )
}

function permit({ evaluations }, response) {
  response.setHeader('content-type', 'application/json')
  response.end(JSON.stringify({ evaluations: evaluations.map(() => ({ decision: true })) }))
}

const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  const parts = []
  request.on('data', (part) => parts.push(part))
  request.on('end', () => {
    const asked = JSON.parse(Buffer.concat(parts))
    if (request.url.startsWith('/access/')) return void setTimeout(permit, 20, asked, response)
    const delayMs = Number(asked.sources[0].id.split(':')[2] ?? 0)
    if (asked.actor === 'silent' && request.url.startsWith('/silent')) return
    if (delayMs) setTimeout(answer, delayMs, asked, response)
    else answer(asked, response)
  })
})
server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () =>
  process.send(`http://127.0.0.1:${server.address().port}`),
)
