// The stories and hashes that the Python client is held to as well. scenarios.yaml explains the moves.
import { createHash } from 'node:crypto'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { hashValue } from '#built/client/hash.js'
import { changeNote } from '#built/client/index.js'
import { because, doc, worlds } from './world.js'

const load = (name: string) => readFileSync(new URL(`../fixtures/clients/${name}`, import.meta.url), 'utf8')
const { scenarios } = parse(load('scenarios.yaml'), { maxAliasCount: -1 })
const { values, note } = JSON.parse(load('hashes.json'))
const world = worlds('remote')

async function stage() {
  const { connectAgain, shelf, file, setMode } = await world()
  const [steps, handles, items] = [{}, {}, {}] as any[]
  let [outage, effects, requests, denial] = ['none', 0, [] as string[], undefined]
  const watched = (request: Request) => {
    requests.push(request.url.split('/').at(-1)!)
    return outage === 'gateway' ? Promise.reject() : fetch(request)
  }
  const [client, second] = [1, 2].map(() => connectAgain({ fetch: watched, retries: 0, timeoutMs: 30_000 }))
  const run = await client.run({ actor: 'alice' })
  const runs = {
    run,
    again: await client.run({ id: run.id, actor: 'alice' }),
    twin: await second.run({ id: run.id, actor: 'alice' }),
    other: await client.run({ actor: 'alice' }),
    bobs: await client.run({ actor: 'bob' }),
  }
  requests = []
  shelf.intercept = (_reply, response) => (outage === 'provider' ? response.writeHead(500).end() && null : undefined)

  const sourceOf = (id: string) => (id === 'file' ? file.source : doc(id))
  const nameOf = (id: string) => Object.keys(steps).find((name) => steps[name].id === id)
  const useOf = (use) => handles[use] ?? { stepId: steps[use.id ?? use.unfinished].id, unfinished: !!use.unfinished }
  const usesOf = (uses: any = []) => (uses === 'all' ? uses : uses.map(useOf))
  const optionsOf = (move) => ({ ...move, uses: usesOf(move.uses), implied: usesOf(move.implied) })
  const edit = (text: string | null) => (text === null ? rmSync(file.path) : writeFileSync(file.path, text))
  function shown({ items: found, rejected = [] }: any) {
    for (const item of found) items[item.id] = item
    return [...found.map(({ text }) => text), ...rejected.map(({ code }) => code)]
  }

  const moves: Record<string, (what: any, move: any, by: { step: any; gates: any }) => unknown> = {
    put: (id, { text, only }) => shelf.put(id, { text, only }),
    delete: (id) => shelf.pages.delete(id),
    found: (found) => (shelf.found = found),
    edit,
    mode: setMode,
    outage: (kind) => (outage = kind),
    tamper: (name) => (handles[name] = { ...handles[name], value: 'edited' }),
    throw: () => Promise.reject(Object.assign(new Error(), { code: 'thrown' })),
    requests: (expected) => expect(requests).toEqual(expected),
    statuses: async (expected) =>
      expect(Object.fromEntries((await run.steps()).map(({ name, status }) => [name, status]))).toEqual(expected),
    async step(name, move, { gates }) {
      handles[name] = await gates.step(name, optionsOf(move), async (step) => {
        steps[name] = step
        if (!move.body) effects++
        await play(move.body ?? [], step)
        return move.returns ?? name
      })
    },
    start: async (name, move, { gates }) => (steps[name] = await gates.start(name, optionsOf(move))),
    within: (name, { body }) => steps[name].within(() => play(body, steps[name])),
    finish: async (name) => (handles[name] = await steps[name].finish(name)),
    fail: (name) => steps[name].fail(),
    flush: (name) => steps[name].flush(),
    use: (name, move, { gates }) => gates.use(handles[name], move),
    gate: async (uses, move, { gates }) => (await gates.gate(usesOf(uses), move)).verdict,
    filter: async (uses, move, { gates }) =>
      (await gates.filter(usesOf(uses), move)).fresh.map(({ step }) => nameOf(step)),
    async repair() {
      const { redo, drop } = await run.repair(denial)
      return { redo: redo.map(({ name }) => name), drop: drop.map(nameOf).sort() }
    },
    end: () => run.end(),
    async read(ids, { partial, quote }, { step }) {
      const refs = ids.map((id) => ({ ...sourceOf(id), quote }))
      return shown(partial ? await step.read(refs, { partial }) : { items: await step.read(refs) })
    },
    resolve: async (ids, { audience }, { step }) => shown(await step.resolve({ sources: ids.map(sourceOf), audience })),
    search: async (goal, _, { step }) => shown(await step.resolve({ provider: 'docs', goal })),
    reread: async (bytes, _, { step }) =>
      shown({ items: await step.reread(bytes === 'all' ? {} : { maxBytes: bytes }) }),
    attempt: (prompt, _, { step }) => step.attempt({ prompt }),
    call: (prompt, { included, evidence }, { step }) =>
      step.call({ prompt, included: included?.map((id) => items[id]) }, async (attempt) => {
        effects++
        return evidence && (await attempt.evidence(doc(evidence))).text
      }),
    write: (text, _, { step }) => step.write(file.source, text, () => edit(text)),
    mutate: (body, { provider }, { step }) =>
      step.mutate(provider ? { provider } : [file.source], () => play(body, step)),
  }

  async function play(list: any[], step?: unknown) {
    for (const move of list.flat(Number.POSITIVE_INFINITY)) {
      const [[kind, what]] = Object.entries(move)
      const [by, before] = [runs[move.by] ?? steps[move.by], effects]
      const work = Promise.resolve(moves[kind](what, move, { step: by ?? step, gates: by ?? run }))
      if (move.raises) await expect(work).rejects.toMatchObject({ code: move.raises })
      else if (move.denied) {
        denial = await work.catch((error) => error)
        expect([denial, effects], JSON.stringify(move)).toMatchObject([because(move.denied), before])
      } else if ('gives' in move) expect(await work, JSON.stringify(move)).toEqual(move.gives)
      else await work
    }
  }
  return play
}

test.each(Object.keys(scenarios))('%s', async (name) => (await stage())(scenarios[name]))

test.each<any>(values)('the hash of $json', ({ json, prefix, hashed }) => {
  const hash = createHash('sha256').update(Uint8Array.from(prefix ? [prefix] : []))
  expect(hashValue(JSON.parse(json))).toBe(hash.update(hashed).digest('hex'))
})

test('the words of a note', () => expect(changeNote(note.items)).toBe(note.lines.join('\n')))
