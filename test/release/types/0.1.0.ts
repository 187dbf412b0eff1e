// Compiled by types.test.ts, never run. This compiled against 0.1.0, so never change it to make it pass.
import { createGateway, type GatewayOptions } from 'source-recheck'
import {
  type Decision,
  type Handle,
  type Item,
  isDenied,
  type Ref,
  type Source,
  type StepRecord,
} from 'source-recheck/client'
import { checkProvider, defineProvider } from 'source-recheck/extension'
import { type VerifiedBundle, verifyBundle } from 'source-recheck/verify'

type Json = string | number | boolean | null | undefined | Json[] | { [key: string]: Json }

export const asJson = (value: Item | Ref | Source | Decision | StepRecord): Json => value
export const asRecord = (options: GatewayOptions): Record<string, unknown> => options
export const asTexts = (source: Source): Record<string, string> => source
export const statusOf = (bundle: unknown): VerifiedBundle['steps'][number]['status'] | undefined =>
  verifyBundle(bundle, 'key').steps[0]?.status

export async function use(env: Record<string, string | undefined>): Promise<string[]> {
  const own = defineProvider({
    recheck: ({ sources }) => ({ sources: sources.map(({ id }) => ({ id, status: 'ok' })) }),
  })
  const gateway = await createGateway({
    database: env.DATABASE,
    killSwitch: undefined,
    watch: { schedule: '0 * * * *', webhook: { url: 'http://127.0.0.1:1', secret: 'whsec_' } },
    providers: {
      own: { ...own, writable: true },
      docs: { type: 'files', root: 'docs', access: env.ACCESS, batchSize: env.BATCH, writable: 'true' },
      code: { type: 'git', repo: '.', ref: env.REF, match: 'access' },
      rows: { type: 'sql', database: 'a.db', query: '', actorRole: false, actorSetting: undefined },
      site: {
        type: 'web',
        url: '',
        token: env.TOKEN,
        headers: { 'x-version': 2 },
        selector: 'main',
        actorHeader: 'x-user',
      },
      tool: { type: 'mcp', command: 'node', args: ['a', 1, true], env: { PORT: 1 }, tool: 'read', argument: 'path' },
      wiki: { type: 'http', url: '', projects: ['default'] },
      crm: { type: 'module', path: 'crm.mjs' },
    },
  })
  await checkProvider({ type: 'files', root: 'docs' }, { actor: 'alice', ids: ['a'] })
  const run = await gateway.client().run({ actor: 'alice' })
  const read: Handle<Item> = await run.step('read', { uses: 'all' }, (step) =>
    step.read({ provider: 'docs', id: 'a', quote: env.QUOTE, range: undefined }),
  )
  const { fresh, dropped }: { fresh: Handle<Item>[]; dropped: Handle<Item>[] } = await run.filter([read])
  return run.gate([...fresh, ...dropped, { stepId: read.step }]).then(
    ({ drop }) => drop,
    (error: unknown) => (isDenied(error) ? error.decision.reasons.map(({ code }) => code) : []),
  )
}
