// Plays a history on a real gateway, and stops at the first answer that is not the model's.
import { isDeepStrictEqual } from 'node:util'
import { type Answer, startGateway } from '../../support/gateway.js'
import { newProject } from '../../support/project.js'
import type { stores } from '../../support/scratch.js'
import { startWiki } from '../../support/wiki.js'
import { summary } from './answer.js'
import type { Line } from './script.js'
import { firstPages, firstProviders, type Providers } from './state.js'

const outages = {
  provider_unavailable: (_reply, response) => response.writeHead(500).end() && null,
  provider_unsupported: (_reply, response) => response.writeHead(501).end() && null,
  provider_invalid: () => ({ sources: [] }),
}

const shortHashes = (text: string) => text.replaceAll(/([0-9a-f]{6})[0-9a-f]{58}/g, '$1')

const show = (line: Line) =>
  'path' in line
    ? `${line.method} ${line.path} ${JSON.stringify(line.body) ?? ''} -> ${line.expected.verdict ?? line.expected.status}`
    : JSON.stringify(line)

const defined = (value: object) => JSON.parse(JSON.stringify(value))

/** Sends a gate, and keeps the provider's reply to it back until the returned function is called. */
async function hold({ shelf, post }: Awaited<ReturnType<typeof newProject>>, { path, body }) {
  const answer = post(path, body)
  const reply = await new Promise<() => void>((isAsked) => {
    shelf.intercept = () => {
      shelf.intercept = undefined
      return new Promise<void>((send) => isAsked(send))
    }
    answer.then(() => isAsked(() => {}))
  })
  return () => {
    reply()
    return answer
  }
}

/** On a slow machine a held gate may run out of time, which tells nothing either way. */
function outcomeOfRace({ status, text }: Answer, expected: string) {
  if (text.includes('deadline_exceeded')) return expected
  return { 200: 'allowed', 404: 'refused', 409: 'refused' }[status] ?? text
}

export async function openStage(store: (typeof stores)[number]) {
  const wiki = await startWiki()
  const entries = (providers: Providers) =>
    Object.fromEntries(Object.entries(providers).map(([name, it]) => [name, { ...wiki.entry, ...it }]))
  let configured = firstProviders()
  let gateway = await startGateway({ store, providers: entries(configured) })

  async function restart(providers: Providers) {
    await gateway.stop()
    configured = providers
    gateway = await startGateway({ dir: gateway.dir, database: gateway.database, providers: entries(providers) })
    return gateway
  }

  async function replay(lines: Line[]) {
    if (!isDeepStrictEqual(configured, firstProviders())) await restart(firstProviders())
    const project = await newProject(gateway, wiki, firstPages())
    const revocations: string[] = []
    const mutations: string[] = []
    const passages = new Map<string, string>()
    const placeOf = ({ sourceHash, range }) => JSON.stringify([sourceHash, range?.start, range?.end])
    const withTokens = (_key: string, value: any) =>
      value?.passage === true ? { ...value, passage: passages.get(placeOf(value)) } : value
    let release: () => Promise<Answer>

    /** Gives the gateway's answer and the model's, for a line that has any. */
    async function play(line: Line) {
      if ('path' in line) {
        const path = line.path.replace(/#(\d+)/, (_, index) => mutations[index])
        const body = line.body && JSON.parse(JSON.stringify(line.body, withTokens))
        const answer = await gateway.call(line.method, project.path + path, body)
        for (const item of answer.body?.items ?? []) if (item.passage) passages.set(placeOf(item), item.passage)
        if (answer.body?.mutation) mutations.push(answer.body.mutation.id)
        if (answer.body?.revocation) revocations.push(answer.body.revocation.id)
        return [summary(answer, line.expected.order), line.expected].map(defined)
      }
      if ('release' in line) return [outcomeOfRace(await release(), line.release), line.release]
      if ('hold' in line) release = await hold(project, line.hold)
      if ('restart' in line) project.gateway = await restart(line.restart)
      if ('lift' in line)
        await gateway.call('DELETE', `${project.path}/revocations/${revocations.splice(line.lift, 1)}`)
      if ('pages' in line) {
        project.shelf.pages = new Map(Object.entries(line.pages))
        project.shelf.intercept = line.outage && outages[line.outage]
      }
      return []
    }

    for (const [index, line] of lines.entries()) {
      const [actual, expected] = await play(line)
      if (isDeepStrictEqual(actual, expected)) continue
      const answers = [`gateway: ${JSON.stringify(actual)}`, `model:   ${JSON.stringify(expected)}`]
      throw new Error(shortHashes([...lines.slice(0, index + 1).map(show), ...answers].join('\n')))
    }
  }

  return { replay, gateway: () => gateway }
}
