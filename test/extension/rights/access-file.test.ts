import { writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { parseAccess } from '../../../src/extension/access/parse.js'
import { listen, openOne } from '../support/reading.js'
import { echo, FORBIDDEN, fileOf, RETRYABLE } from './support.js'

const groups = (members: string) => `
groups:
  support: { members: [${members}], read: ["support/**", "!support/drafts/**"] }
  writers: { members: bob, read: "support/drafts/**" }
alice: ["!support/pay"]
carol: ["support/drafts/own"]
`

test("a member has its groups' rights, less its own exclusions, and a group's limit only that group", async () => {
  const access = fileOf(groups('alice, bob, carol'))
  const { see } = await openOne({ ...echo().provider, access })
  const ids = ['support/faq', 'support/pay', 'support/drafts/own']
  expect(await see(ids)).toEqual([ids[0], FORBIDDEN, FORBIDDEN])
  expect(await see(ids, { actor: 'bob' })).toEqual(ids)
  expect(await see(ids, { actor: 'carol' })).toEqual(ids)
  for (const actor of ['dave', 'groups', 'support']) expect(await see(ids, { actor })).toEqual(ids.map(() => FORBIDDEN))
  writeFileSync(access, groups('bob'))
  expect(await see(['support/faq'])).toEqual([FORBIDDEN])
  writeFileSync(access, '')
  expect(await see(['support/faq'])).toEqual([RETRYABLE])
})

test('"groups" with a list is an actor', async () => {
  const { see } = await openOne({ ...echo().provider, access: fileOf('groups: [a]') })
  expect(await see(['a', 'b'], { actor: 'groups' })).toEqual(['a', FORBIDDEN])
})

test.each([
  ['[alice]', 'has a group that is not like'],
  ['{ members: [alice] }', 'has a group that is not like'],
  ['{ members: [alice], read: [a], except: [b] }', 'has a group that is not like'],
  ['{ members: [007], read: [a] }', 'has a member that is not text'],
  ['{ members: ["*"], read: [a] }', 'has "*" as a member'],
  ['{ members: [alice], read: ["!a/../b"] }', 'has an exclusion with'],
])('the group %s is a mistake', (group, mistake) => {
  expect(parseAccess(Buffer.from(`groups:\n  g: ${group}`))).toMatchObject({
    mistake: expect.stringContaining(mistake),
    position: { line: 2 },
  })
})

test('what a file refuses is not read, whether or not its content is wanted', async () => {
  const { provider, asked } = echo()
  const { see } = await openOne({ ...provider, access: fileOf('alice: [a]') })
  expect(await see(['gone', 'a', 'b'])).toEqual([FORBIDDEN, 'a', FORBIDDEN])
  expect(await see(['b', 'a'], { content: false })).toEqual([FORBIDDEN, 'ok'])
  expect(asked).toEqual(['a', 'a'])
})

test('ids that only the origin understands are granted as they stand, and excluded however they are read', async () => {
  const globs = ['public/**', 'note:///**', 'doc://**/*.md', '!public/hr/**', '!note:///hr/**', '!note:///pay']
  const { see } = await openOne({ ...echo().provider, access: fileOf(JSON.stringify({ alice: globs })) })
  const allowed = ['public/a b?', 'note:///a', 'doc://team/a.md']
  expect(await see(allowed)).toEqual(allowed)
  const refused = [
    ...['public/../a', 'public/..%2Fa', 'public/%252e%252e/a', 'public/..\\a', '/public/a', 'public//hr/a'],
    ...['note:///hr/a', 'note:///%68r/a', 'note:///h\tr/a', 'note:////hr/a', 'note:///pay?x', 'note:///pay#x'],
    'doc://team/pay.pdf?.md',
  ]
  expect(await see(refused)).toEqual(refused.map(() => FORBIDDEN))
})

/** Each page is its own address, and `?to=` redirects. */
async function openWiki(globs: string[], settings = {}) {
  const { url } = await listen(({ url = '' }, response) => {
    const location = /\?to=(.*)/.exec(url)?.[1]
    if (location) response.writeHead(302, { location })
    else response.writeHead(url.endsWith('gone') ? 404 : 200, { 'content-type': 'text/html' })
    response.end(`<main>${url}</main>`)
  })
  return openOne({ type: 'web', url: `${url}/wiki`, access: fileOf(JSON.stringify({ alice: globs })), ...settings })
}

test('web: a page has one spelling', async () => {
  const { see } = await openWiki(['**'])
  const spelt = ['.', '?q=1', 'a/', 'a b/ü@', '100%25', 'a%3F%23%3B', 'a?p=b%2Fc&q=//..']
  expect(await see(spelt, { content: false })).toEqual(spelt.map(() => 'ok'))
  const others = [
    '%61',
    'a%2Fb',
    'a%5Cb',
    'a//b',
    './a',
    'a/.',
    'a%20b',
    '%C3%BC',
    '%40',
    '100%',
    '%2561',
    'a%3f',
    'a;b',
  ]
  others.push('%FF', 'a%00', 'a?', 'a?q=%31')
  expect(await see(others, { content: false })).toEqual(others.map(() => FORBIDDEN))
})

test('web: an exclusion ignores the query, the case and a last slash', async () => {
  const { see } = await openWiki(['**', '!hr/**', '!Bonus.md', '!view?id=7', '!löhne'])
  const ids = ['hr/pay', 'HR/pay', 'Bonus.md?x=1', 'bonus.md', 'Bonus.md/', 'view?id=7', 'lo\u0308hne']
  expect(await see(ids)).toEqual(ids.map(() => FORBIDDEN))
  expect(await see(['view?id=8', 'hrm'], { content: false })).toEqual(['ok', 'ok'])
})

test('an exclusion that was copied from an address holds for the name that it encodes', async () => {
  const globs = [
    '**',
    '!HR%20Docs/**',
    '!l%C3%B6hne 2026',
    '!q%5B1%5D',
    '!a%2Ab',
    '!%28old%29',
    '!note:///top%20secret',
  ]
  const ids = ['HR Docs/pay', 'löhne 2026', 'q[1]', 'a*b', '(old)']
  expect(await (await openWiki(globs)).see([...ids, 'hr docs/pay'])).toEqual(Array(6).fill(FORBIDDEN))
  const { see } = await openOne({ ...echo().provider, access: fileOf(JSON.stringify({ alice: globs })) })
  expect(await see([...ids, 'note:///top secret', 'axb', 'q1'])).toEqual([...Array(6).fill(FORBIDDEN), 'axb', 'q1'])
})

test('web: a query does not make a grant match', async () => {
  const { see } = await openWiki(['**/*.md', '*/public/**', 'view\\?id=1*', 'open/**'])
  const ids = ['pay.pdf?.md', 'hr?/public/a', 'view?id=2&.md', 'view?id=12', 'open/a?x=1', 'open/']
  expect(await see(ids, { content: false })).toEqual([FORBIDDEN, FORBIDDEN, FORBIDDEN, 'ok', 'ok', 'ok'])
})

test.each([{}, { selector: 'main' }, { extract: true }])(
  'web: the target of each redirect is asked about (%j)',
  async (settings) => {
    const { see } = await openWiki(['**', '!hr/**'], settings)
    const targets = ['hr/pay', 'hr/gone', 'hr%2Fpay', 'x//hr', 'hr;x/pay', 'hr/a?to=/wiki/open']
    const ids = targets.map((target) => `a?to=/wiki/${target}`)
    for (const content of [true, false]) expect(await see(ids, { content })).toEqual(ids.map(() => FORBIDDEN))
    expect(await see(['a?to=/wiki/b%20c', 'a?to=/wiki', 'a?to=gone'])).toEqual([
      expect.stringContaining('/wiki/b%20c'),
      expect.stringContaining('/wiki'),
      'source_missing',
    ])
  },
)
