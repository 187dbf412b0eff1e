import { beforeAll, expect, test } from 'vitest'
import { describeWith } from '../../support/programs.js'
import { startGitea } from '../../support/servers/gitea.js'
import { openGated, recipe } from './gated.js'
import { moduleOf, RETRYABLE } from './support.js'

const REPO = '/repos/acme/handbook'
/** Gitea answers 404 for what it hides. */
const HIDDEN = 'source_missing'

describeWith(['gitea', 'git'], 'credentials against Gitea', () => {
  let gitea: Awaited<ReturnType<typeof startGitea>>
  const asOwner = (method: string, path: string, body?: object) => gitea.api('acme', method, REPO + path, body)
  const invite = (user: string) => asOwner('PUT', `/collaborators/${user}`, { permission: 'read' })

  function open(tokens = gitea.tokens) {
    const credentials = moduleOf(({ actor }) => tokens[actor] ?? null)
    return openGated(recipe('Gitea', { 'https://git.example.com': gitea.url, './tokens.mjs': credentials }))
  }

  beforeAll(async () => {
    gitea = await startGitea(['acme', 'alice', 'bob'])
    await gitea.api('acme', 'POST', '/user/repos', {
      name: 'handbook',
      private: true,
      auto_init: true,
      default_branch: 'main',
    })
    await asOwner('POST', '/contents/hr/pay.md', { content: btoa('pay') })
    await invite('alice')
  })

  test('each user reads with their own token, and a collaborator who is removed is denied at the very next gate', async () => {
    const { read, gate, dropped } = await open()
    const pay = await read(['hr/pay.md'])
    expect([pay.value, await gate(pay), await gate(pay, 'bob')]).toEqual([['pay'], 'allow', HIDDEN])
    expect(await gate(pay, 'carol')).toBe('retry: credentials_required')
    expect(await gate(pay, 'alice', { audience: ['bob'] })).toBe(HIDDEN)

    await invite('bob')
    expect(await gate(pay, 'alice', { audience: ['bob'] })).toBe('allow')
    await asOwner('DELETE', '/collaborators/alice')
    expect([await gate(pay), await gate(pay, 'bob')]).toEqual([HIDDEN, 'allow'])
    expect([await dropped([pay]), await dropped([pay], 'bob')]).toEqual([[['pay']], []])
    await invite('alice')
    expect(await gate(pay)).toBe('allow')
  })

  test('a commit denies the very next gate', async () => {
    const { content } = await asOwner('POST', '/contents/leave.md', { content: btoa('25 days') })
    const { read, gate } = await open()
    const leave = await read(['leave.md'])
    await asOwner('PUT', '/contents/leave.md', { content: btoa('20 days'), sha: content.sha })
    expect(await gate(leave)).toBe('source_changed')
  })

  test('a token that is revoked, or lacks the scope, is no lost right', async () => {
    const tokens = { alice: await gitea.newToken('alice', 'short') }
    const { read, dropped } = await open(tokens)
    const pay = await read(['hr/pay.md'])
    await gitea.api('alice', 'DELETE', '/users/alice/tokens/short')
    expect(await dropped([pay])).toBe('retry: credentials_required')
    tokens.alice = await gitea.newToken('alice', 'narrow', ['read:user'])
    expect(await dropped([pay])).toBe('retry: credentials_required')
  })

  test('while it is stopped the denial is retryable, and filter drops nothing', async () => {
    const { read, gate, dropped } = await open()
    const pay = await read(['hr/pay.md'])
    await gitea.stop()
    expect([await gate(pay), await dropped([pay])]).toEqual([`retry: ${RETRYABLE}`, `retry: ${RETRYABLE}`])
    await gitea.start()
    expect([await gate(pay), await dropped([pay])]).toEqual(['allow', []])
  })
})
