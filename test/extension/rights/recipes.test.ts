// Each recipe of docs/recipes.md, against a mock that answers as its vendor documents.
import { describe, expect, test } from 'vitest'
import { edited, fixture } from '../support/documents.js'
import { listen, openOne } from '../support/reading.js'
import type { Reply } from '../support/site.js'
import { openGated, recipe } from './gated.js'
import { FORBIDDEN, moduleOf } from './support.js'

const [OUTAGE, SIGN_IN, MISSING] = ['provider_unavailable', 'credentials_required', 'source_missing']

const json = (status: number, body: object, headers = {}): Reply => ({
  status,
  headers: { 'content-type': 'application/json; charset=utf-8', ...headers },
  body: JSON.stringify(body),
})

const send = (response: any, { status = 200, headers, body }: Reply) => response.writeHead(status, headers).end(body)

interface Vendor {
  origin: string
  ids: string[]
  /** A part of the first source's text. */
  text: string
  /** The reply to a user who has the right, or nothing if there is no such source. */
  serve(url: string, headers: any, state: State): Reply | undefined
  notFound: Reply
  /** What else the vendor may answer, and the verdict for it. */
  replies: [name: string, Reply, verdict: string][]
  /** Each asks for a pause. */
  pauses: Reply[]
}

interface State {
  isEdited?: boolean
  isTrashed?: boolean
  /** Counts what changes without an edit. */
  noise: number
  downloads: string
}

const github = (status: number, message: string, headers = {}) => json(status, { message }, headers)
const drive = (code: number, reason: string, message = reason, more = {}) =>
  json(code, { error: { code, message, errors: [{ reason, message }], ...more } })
const graph = (status: number, code: string, headers = {}) => json(status, { error: { code, message: code } }, headers)

const vendors: Record<string, Vendor> = {
  GitHub: {
    origin: 'https://api.github.com',
    ids: ['hr/leave.md?ref=main'],
    text: '25 days',
    serve(url, { accept }, { isEdited, noise }) {
      if (url !== '/repos/acme/handbook/contents/hr/leave.md?ref=main') return undefined
      if (!accept?.startsWith('application/vnd.github.raw')) return json(200, { download_url: `?token=${noise}` })
      // The last request that the quota allows.
      const headers = { 'content-type': accept, 'cache-control': 'private, max-age=60', 'x-ratelimit-remaining': '0' }
      return { headers, body: isEdited ? '20 days' : '25 days' }
    },
    notFound: github(404, 'Not Found'),
    replies: [
      ['a revoked token', github(401, 'Bad credentials'), SIGN_IN],
      [
        'a token without single sign-on',
        github(403, 'Resource protected', { 'x-github-sso': 'required; url=/sso' }),
        SIGN_IN,
      ],
      ['an app without the permission', github(403, 'Resource not accessible by integration'), SIGN_IN],
      ['a token without the permission', github(403, 'Resource not accessible by personal access token'), SIGN_IN],
      ['the secondary limit', github(403, 'You have exceeded a secondary rate limit.'), OUTAGE],
      ['a renamed repository', github(301, 'Moved Permanently', { location: '/repositories/7/contents/a' }), FORBIDDEN],
    ],
    pauses: [
      github(403, 'API rate limit exceeded', { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '9999999999' }),
      github(403, 'You have exceeded a secondary rate limit.', { 'retry-after': '60' }),
    ],
  },

  'Google Drive': {
    origin: 'https://www.googleapis.com',
    ids: [
      'DOC/export?mimeType=text/plain',
      'FILE?alt=media&supportsAllDrives=true',
      'DOC?fields=trashed&supportsAllDrives=true',
    ],
    text: '25 days',
    serve: (url, _, { isEdited, isTrashed = false }) =>
      ({
        'DOC/export?mimeType=text/plain': {
          headers: { 'content-type': 'text/plain' },
          body: isEdited ? '20 days' : '25 days',
        },
        'FILE?alt=media&supportsAllDrives=true': {
          headers: { 'content-type': 'application/pdf' },
          body: fixture('policy.pdf'),
        },
        'DOC?fields=trashed&supportsAllDrives=true': json(200, { trashed: isTrashed }),
      })[url.replace('/drive/v3/files/', '')],
    notFound: drive(404, 'notFound'),
    replies: [
      ['an expired token', drive(401, 'authError'), SIGN_IN],
      [
        'a token without the scope',
        drive(403, 'insufficientPermissions', 'Request had insufficient authentication scopes.', {
          details: [{ reason: 'ACCESS_TOKEN_SCOPE_INSUFFICIENT' }],
        }),
        SIGN_IN,
      ],
      ['a file that the app was not given', drive(403, 'appNotAuthorizedToFile'), SIGN_IN],
      ['an API that is switched off', drive(403, 'accessNotConfigured'), OUTAGE],
      ['a domain that allows no apps', drive(403, 'domainPolicy'), OUTAGE],
      ...['userRateLimitExceeded', 'rateLimitExceeded', 'dailyLimitExceeded', 'downloadQuotaExceeded'].map(
        (reason): Vendor['replies'][0] => [reason, drive(403, reason), OUTAGE],
      ),
      ['a 429', drive(429, 'rateLimitExceeded'), OUTAGE],
      ['no right to the file', drive(403, 'insufficientFilePermissions'), FORBIDDEN],
    ],
    pauses: [],
  },

  SharePoint: {
    origin: 'https://graph.microsoft.com',
    ids: ['items/ITEM/content', 'root:/HR/Annual leave.docx:/content'],
    text: 'days',
    serve: (url, _, { noise, downloads }) =>
      ['items/ITEM/content', 'root:/HR/Annual%20leave.docx:/content'].includes(
        url.replace('/v1.0/drives/DRIVE_ID/', ''),
      )
        ? { status: 302, headers: { location: `${downloads}/_layouts/15/download.aspx?tempauth=${noise}` } }
        : undefined,
    notFound: graph(404, 'itemNotFound'),
    replies: [
      ['an expired token', graph(401, 'unauthenticated'), SIGN_IN],
      [
        'conditional access',
        graph(403, 'accessDenied', { 'www-authenticate': 'Bearer error="insufficient_claims"' }),
        SIGN_IN,
      ],
      ['no right to the file', graph(403, 'accessDenied'), FORBIDDEN],
      ['a locked file', graph(423, 'notAllowed'), OUTAGE],
      ['the limit on bandwidth', graph(509, 'activityLimitReached'), OUTAGE],
    ],
    pauses: [
      graph(429, 'activityLimitReached', { 'retry-after': '60' }),
      graph(503, 'serviceNotAvailable', { 'retry-after': '60' }),
    ],
  },

  Confluence: {
    origin: 'https://api.atlassian.com',
    ids: ['123?body-format=storage'],
    text: '25 days',
    serve(url, _, { isEdited, isTrashed, noise }) {
      if (url !== '/ex/confluence/CLOUD_ID/wiki/api/v2/pages/123?body-format=storage') return undefined
      const body = { storage: { representation: 'storage', value: `<p>${isEdited ? 20 : 25} days</p>` } }
      const page = { id: '123', status: isTrashed ? 'trashed' : 'current', title: 'Leave', position: noise, body }
      return json(200, page, { 'x-cache': 'Miss from cloudfront' })
    },
    notFound: json(404, { errors: [{ status: 404, code: 'NOT_FOUND' }] }),
    replies: [['an expired token', json(401, { code: 401, message: 'Unauthorized' }), SIGN_IN]],
    pauses: [json(429, {}, { 'retry-after': '1800' })],
  },
}

/** SharePoint writes metadata of its own into an Office file. */
const wordFile = ({ isEdited, noise }: State) =>
  edited('policy.docx', {
    'customXml/item9.xml': `<id>${noise}</id>`,
    ...(isEdited && { 'word/document.xml': ['days', 'weeks'] }),
  })

async function mock(name: string) {
  const vendor = vendors[name]!
  const seen = { api: [] as any[], downloads: [] as any[] }
  const downloads = await listen(({ headers }, response) => {
    seen.downloads.push(headers)
    send(response, next.download ?? { headers: { 'content-type': 'application/octet-stream' }, body: wordFile(state) })
  })
  const state: State = { noise: 0, downloads: downloads.url }
  const next: { forAlice?: Reply; download?: Reply } = {}
  const api = await listen(({ url, headers }, response) => {
    seen.api.push(headers)
    state.noise++
    const user = headers.authorization?.replace('Bearer token-of-', '')
    const served = user !== 'carol' && user !== undefined && vendor.serve(url!, headers, state)
    send(response, (user === 'alice' && next.forAlice) || served || vendor.notFound)
  })
  const entry = recipe(name, {
    [vendor.origin]: api.url,
    './tokens.mjs': moduleOf(({ actor }) => `token-of-${actor}`),
    ...(name === 'SharePoint' && { 'acme.sharepoint.com': `"${new URL(downloads.url).host}"` }),
  })
  return { entry, ids: vendor.ids, state, next, seen }
}

async function openGate(name: string) {
  const { entry, ids, state } = await mock(name)
  const { read, gate } = await openGated(entry)
  return { output: await read(ids), gate, state }
}

/** Without the client, which would wait and try each retryable denial again. */
async function openReader(name: string) {
  const { entry, ids, next, seen } = await mock(name)
  const { read } = await openOne(entry)
  const outcome = async (actor = 'alice') => (await read(ids.slice(0, 1), { actor }))[0].code ?? 'ok'
  return { outcome, next, seen }
}

describe.each(Object.entries(vendors))('%s', (name, { text, replies, pauses }) => {
  test('a gate follows the text and each user, and nothing else', async () => {
    const { output, gate, state } = await openGate(name)
    expect(output.value[0]).toContain(text)
    expect([await gate(output), await gate(output, 'bob'), await gate(output, 'carol')]).toEqual([
      'allow',
      'allow',
      MISSING,
    ])
    const shownTo = (member: string) => gate(output, 'alice', { audience: [member] })
    expect([await shownTo('bob'), await shownTo('carol')]).toEqual(['allow', MISSING])
    state.isEdited = true
    expect(await gate(output)).toBe('source_changed')
  })

  test('only a refusal of the user is final', async () => {
    const { outcome, next } = await openReader(name)
    const verdicts = []
    for (const [what, reply] of replies) {
      next.forAlice = reply
      verdicts.push([what, await outcome()])
    }
    expect(verdicts).toEqual(replies.map(([what, , verdict]) => [what, verdict]))
  })

  for (const reply of pauses)
    test(`after a ${reply.status} with ${Object.keys(reply.headers!).at(-1)}, that user alone waits`, async () => {
      const { outcome, next, seen } = await openReader(name)
      next.forAlice = reply
      expect([await outcome(), await outcome('bob')]).toEqual([OUTAGE, 'ok'])
      seen.api.length = 0
      expect([await outcome(), seen.api]).toEqual([OUTAGE, []])
    })
})

test.each(['Google Drive', 'Confluence'])('%s: a source in the trash is a change', async (name) => {
  const { output, gate, state } = await openGate(name)
  state.isTrashed = true
  expect(await gate(output)).toBe('source_changed')
})

test('SharePoint: the download gets no token, and a link that has run out is no lost right', async () => {
  const { outcome, next, seen } = await openReader('SharePoint')
  expect([await outcome(), seen.downloads.length]).toEqual(['ok', 1])
  expect(JSON.stringify(seen.downloads)).not.toMatch(/authorization|token-of|NONISV/)
  next.download = { status: 401 }
  expect(await outcome()).toBe(OUTAGE)
})
