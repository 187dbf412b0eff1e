// What each chat adapter must do while its sources change.
import { execFile } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { currentStep } from '../../../src/client/adapter.js'
import { connect } from '../../../src/client/index.js'
import { createGateway } from '../../../src/index.js'
import { connectSqlite } from '../../../src/sqlite/driver.js'
import { ADMIN_KEY, startGateway } from '../../support/gateway.js'
import { atEnd, scratchDir } from '../../support/scratch.js'
import { type ChatSetup, type EngineName, newChat } from './chats.js'
import { denied } from './desk.js'

const BIOME = fileURLToPath(new URL('../../../node_modules/.bin/biome', import.meta.url))

export const REREAD = { onChange: 'reread', noteEffects: true } as const

export const file = (id: string) => ({ provider: 'files', id })

export const answersIn = (text: string) => (text.match(/Answer \d+/g) ?? []).map((each) => Number(each.slice(7)))

/** A folder of writable files, with a gateway. With `project`, that is a server whose project has these settings. */
export async function newFolder(files: Record<string, string>, project?: object) {
  const dir = scratchDir({
    'access.yaml': 'alice: ["**"]',
    ...Object.fromEntries(Object.entries(files).map(([id, text]) => [`files/${id}`, text])),
  })
  const root = join(dir, 'files')
  const providers = { files: { type: 'files' as const, root, writable: true, access: join(dir, 'access.yaml') } }
  const database = join(dir, 'recheck.db')

  async function open() {
    if (project) {
      const { url, call } = await startGateway({ database, providers })
      expect((await call('PUT', '/v1/projects/p', project)).status).toBeLessThan(300)
      return connect({ url, key: ADMIN_KEY, project: 'p' })
    }
    const gateway = await createGateway({ database, providers })
    atEnd(() => gateway.close())
    return gateway.client()
  }

  const client = await open()
  const read = async ({ id }) => (await currentStep().read(file(id))).text
  return {
    client,
    root,
    put: (id: string, text: string) => writeFileSync(join(root, id), text),
    get: (id: string) => readFileSync(join(root, id), 'utf8'),
    allow: (...ids: string[]) => writeFileSync(join(dir, 'access.yaml'), `alice: ${JSON.stringify(ids)}`),
    chat: (engine: EngineName, { tools, ...setup }: Partial<ChatSetup> = {}) =>
      newChat(engine, { client, options: REREAD, ...setup, tools: { read, ...tools } }),
    edges() {
      const store = connectSqlite(database, { readonly: true })
      const count = store.prepare('select count(*) from edges').pluck().get() as number
      store.close()
      return count
    },
  }
}

export const reading = (id: string): [string, object][] => [['read', { id }]]

function longChat(engine: EngineName) {
  test('a 48-turn chat keeps every answer, and no prompt holds an outdated passage without the current one', async () => {
    const versions = { a: 0, b: 0, c: 0 }
    const textOf = (id: string) => `Passage ${id} in version ${versions[id]}.`
    const folder = await newFolder({ a: textOf('a'), b: textOf('b'), c: textOf('c') })
    const chat = folder.chat(engine, { cut: REREAD })
    const edges: number[] = []
    let outdated = 0
    for (let turn = 1; turn <= 48; turn++) {
      const id = 'abc'[turn % 3]!
      if (turn % 8 === 0) {
        versions[id]++
        folder.put(id, textOf(id))
      }
      const [before, earlier] = [folder.edges(), chat.prompts.length]
      await chat.say(...(turn % 4 === 1 ? [reading(id)] : []))
      if (turn % 4 === 1) edges.push(folder.edges() - before)
      for (const prompt of chat.prompts.slice(earlier)) {
        expect(answersIn(prompt)).toEqual(Array.from({ length: turn - 1 }, (_, index) => index + 1))
        for (const [passage, name] of prompt.matchAll(/Passage (\w) in version \d+\./g)) {
          expect(prompt).toContain(textOf(name!))
          if (passage !== textOf(name!)) outdated++
        }
      }
    }
    expect(outdated).toBeGreaterThan(40)
    expect(answersIn(await chat.saved())).toHaveLength(48)
    expect(await chat.saved()).not.toContain('Note from the application')
    expect(edges.at(-1)).toBe(edges[1])
  })
}

function cuts(engine: EngineName) {
  test.each([
    ['the call', undefined],
    ['the helper', REREAD],
  ])('%s cuts what the user may no longer read, and rereads the rest', async (_, cut) => {
    const folder = await newFolder({ open: 'Open, old.', secret: 'The secret.' })
    const chat = folder.chat(engine, { cut, tools: { send: () => 'Sent.' } })
    await chat.say(reading('open'))
    await chat.say(reading('secret'), [['send']])
    folder.put('open', 'Open, new.')
    folder.allow('open')
    const prompt = await chat.say([['send']])
    expect(chat.prompts.slice(-2).join()).not.toContain('The secret.')
    expect(answersIn(prompt)).toEqual([1])
    for (const part of ['Question 2.', 'Open, old.', 'Open, new.', 'already ran']) expect(prompt).toContain(part)
    expect(answersIn(await chat.say())).toEqual([1, 3])
    expect((await chat.saved()).includes('The secret.')).toBe(!cut)
  })

  test('turns whose changed sources are over the bound are cut', async () => {
    const folder = await newFolder({ small: 'Small, old.', large: 'Large, old.' })
    const chat = folder.chat(engine, { options: { ...REREAD, maxRereadBytes: 100 } })
    await chat.say(reading('small'))
    await chat.say(reading('large'))
    folder.put('small', 'Small, new.')
    folder.put('large', 'Large, new.'.repeat(9))
    const prompt = await chat.say()
    expect(answersIn(prompt)).toEqual([1])
    expect(prompt).toContain('Small, new.')
    expect(prompt).not.toContain('Large')
  })

  test('in observe mode with onlyEnforced a chat goes on as without the gateway, but for what is enforced', async () => {
    const folder = await newFolder({ a: 'A, old.', b: 'B, old.' }, { mode: 'observe', enforce: ['source_forbidden'] })
    const chat = folder.chat(engine, { options: {}, cut: { onlyEnforced: true } })
    await chat.say(reading('a'))
    await chat.say(reading('b'))
    folder.put('a', 'A, new.')
    const prompt = await chat.say()
    expect(answersIn(prompt)).toEqual([1, 2])
    expect(prompt).not.toContain('A, new.')
    folder.allow('a')
    expect(answersIn(await chat.say())).toEqual([1])
  })

  test('in observe mode the bound cuts nothing', async () => {
    const folder = await newFolder({ a: 'Old.' }, { mode: 'observe' })
    const chat = folder.chat(engine, { options: { ...REREAD, maxRereadBytes: 1 } })
    await chat.say(reading('a'))
    folder.put('a', 'New.')
    const prompt = await chat.say()
    expect(answersIn(prompt)).toEqual([1])
    expect(prompt).not.toContain('New.')
  })
}

export function testTools(engine: EngineName) {
  test('a tool runs in a rereading chat, and is not handed the outdated messages', async () => {
    const folder = await newFolder({ a: 'Old.' })
    const handed: unknown[] = []
    const chat = folder.chat(engine, { tools: { send: (_, messages) => handed.push(messages) && 'Sent.' } })
    await chat.say(reading('a'))
    folder.put('a', 'New.')
    await chat.say([['send']])
    expect(handed).toEqual([expect.any(Array)])
    expect(JSON.stringify(handed)).not.toContain('Old.')
  })

  test('a tool is denied if a source changed while the model answered, and the next turn goes on', async () => {
    const folder = await newFolder({ a: 'Old.' })
    const sent: unknown[] = []
    const chat = folder.chat(engine, { cut: REREAD, tools: { send: (args) => sent.push(args) && 'Sent.' } })
    await chat.say(reading('a'))
    const late = chat.say(() => {
      folder.put('a', 'New.')
      return [['send', { text: 'unsent' }]]
    })
    expect(await denied(late)).toEqual(['source_changed'])
    const prompt = await chat.say([['send', { text: 'sent' }]])
    expect(sent).toEqual([{ text: 'sent' }])
    expect(answersIn(prompt)).toEqual([1])
    expect(prompt).not.toContain('unsent')
  })

  test.each([
    ['denies', {}],
    ['rereads', REREAD],
  ])(
    'in a chat that %s, the refund that updates its own order is paid once, and the email follows',
    async (_, options) => {
      const folder = await newFolder({ order: '{"status":"paid"}' })
      const effects: string[] = []
      const update = () => folder.put('order', JSON.stringify({ status: 'refunded', at: new Date() }))
      const chat = folder.chat(engine, {
        options,
        cut: options,
        tools: {
          async refund() {
            effects.push('refund')
            await currentStep().mutate([file('order')], update)
            return 'Refunded.'
          },
          email: () => effects.push('email') && 'Emailed.',
        },
      })
      const next = (prompt: string): any => {
        if (!prompt.includes('Refunded.')) return [['refund']]
        return prompt.includes('Emailed.') ? undefined : [['email']]
      }
      await chat.say(reading('order'), next, next, next)
      expect(answersIn(await chat.say(next))).toEqual([1])
      expect(effects).toEqual(['refund', 'email'])
    },
  )
}

function codingAgent(engine: EngineName) {
  test("a 30-turn coding agent with a real formatter is never stopped by its own work, and goes on after a colleague's edit", async () => {
    const folder = await newFolder({ 'a.js': 'let a0=0\n', 'b.js': 'let b0=0\n' })
    const format = () => promisify(execFile)(BIOME, ['format', '--write', 'a.js', 'b.js'], { cwd: folder.root })
    const chat = folder.chat(engine, {
      cut: REREAD,
      tools: {
        async append({ id, line }) {
          const text = (await currentStep().read(file(id))).text + line
          await currentStep().write(file(id), text, () => folder.put(id, text))
          return 'Saved.'
        },
        format: () =>
          currentStep()
            .mutate({ provider: 'files' }, format)
            .then(() => 'Formatted.'),
      },
    })
    await chat.say([...reading('a.js'), ...reading('b.js')])
    for (let turn = 2; turn <= 30; turn++) {
      if (turn === 20) folder.put('a.js', `${folder.get('a.js')}// A colleague was here.\n`)
      const append = (name: string): [string, object] => [
        'append',
        { id: `${name}.js`, line: `let ${name}${turn}=0\n` },
      ]
      const prompt = await chat.say(turn % 10 === 0 ? [['format']] : (turn % 3 === 0 ? ['a', 'b'] : ['a']).map(append))
      expect(answersIn(prompt)).toHaveLength(turn - 1)
      expect(prompt.includes('Note from the application')).toBe(turn >= 20)
      expect(prompt.includes('A colleague was here.')).toBe(turn >= 20)
    }
    expect(folder.get('a.js')).toContain('let a29 = 0;')
  })

  test.each([
    ['denies', {}],
    ['rereads', REREAD],
  ])('in a chat that %s, an edit does not deny a tool call beside it that starts later', async (_, options) => {
    const folder = await newFolder({ a: 'Old.' })
    let edit = (_?: unknown) => {}
    const edited = new Promise((resolve) => {
      edit = resolve
    })
    // The second tool of the round reaches its gate in the middle of the first one's mutation.
    let starts = 0
    const slowed = (run) => ({
      ...run,
      async start(name: string, given) {
        if (given.consumer === 'tool' && ++starts === 3) await edited
        return run.start(name, given)
      },
    })
    const client = { run: async (given) => slowed(await folder.client.run(given)) }
    async function change() {
      await currentStep().mutate([file('a')], async () => {
        edit(folder.put('a', crypto.randomUUID()))
        await sleep(200)
      })
      return 'Changed.'
    }
    const chat = folder.chat(engine, { client, options, tools: { change } })
    const prompt = await chat.say(reading('a'), [['change'], ['change']])
    expect(prompt.match(/Changed\./g)).toHaveLength(2)
    expect(prompt).not.toContain('Note from the application')
  })
}

export function testChangingSources(engine: EngineName) {
  for (const define of [longChat, cuts, testTools, codingAgent]) define(engine)
}
