// Serves the provider for a gateway elsewhere: { type: http, url: ..., token: "${TICKETS_TOKEN}" }.
import { serveProvider } from 'source-recheck/extension'
import tickets from './tickets.mjs'

const { url } = await serveProvider(tickets, {
  port: Number(process.env.PORT ?? 9000),
  token: process.env.TICKETS_TOKEN,
})
console.log(url)
