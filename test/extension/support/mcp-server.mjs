// An MCP server of the files in a folder. Run as a program, it serves them over stdio.
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { McpServer, ResourceNotFoundError, ResourceTemplate } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'

export function notesServer(dir) {
  const server = new McpServer({ name: 'notes', version: '1.0.0' })
  const template = new ResourceTemplate('note:///{+name}', { list: undefined })
  // The hint invites a client to answer from its cache.
  const cacheHint = { ttlMs: 3_600_000, cacheScope: 'public' }
  server.registerResource('note', template, { cacheHint }, async (uri, variables, { mcpReq }) => {
    const name = decodeURIComponent(variables.name)
    if (existsSync(join(dir, 'down'))) process.exit(1)
    if (name === 'hang') {
      appendFileSync(join(dir, 'events'), 'started\n')
      await new Promise((resolve) => mcpReq.signal.addEventListener('abort', resolve))
      appendFileSync(join(dir, 'events'), 'cancelled\n')
    }
    if (name === 'pid') return { contents: [{ uri: uri.href, text: String(process.pid) }] }
    if (name === 'blob') return { contents: [{ uri: uri.href, blob: 'AP8A', mimeType: 'image/png' }] }
    const actor = mcpReq._meta?.['source-recheck/actor']
    if (actor !== 'alice' || existsSync(join(dir, 'withdrawn'))) throw new Error('Permission denied')
    if (!existsSync(join(dir, 'notes', name))) throw new ResourceNotFoundError(uri.href)
    return { contents: [{ uri: uri.href, text: readFileSync(join(dir, 'notes', name), 'utf8') }] }
  })
  return server
}

if (process.argv[1] === import.meta.filename) {
  const [dir, legacy = 'serve'] = process.argv.slice(2)
  if (existsSync(join(dir, 'down'))) process.exit(1)
  serveStdio(() => notesServer(dir), { legacy })
}
