// For `doctor`: tries `access` and `credentials`, and says whether a provider checks rights per actor.
import { randomUUID } from 'node:crypto'
import { openPolicy } from '../access/policy.js'
import type { Entry } from '../config.js'
import { openTokens } from '../credentials/tokens.js'
import { errorCode, type Place, unavailable } from '../driver.js'
import { bindsActor } from '../providers/sql/placeholders.js'
import type { Asker } from '../reader.js'
import { DriverContext, ReadSession } from '../reading/session.js'
import { PROBE_ID, startTimeoutMs, within } from './direct.js'

export interface Rights {
  perActor: 'yes' | 'maybe' | 'no'
  detail: string
}

/** One thing that is told who asks. */
interface Check {
  by: string
  /** It is known to tell actors apart. */
  isSure: boolean
}

type Tried = Check & { warnings: string[] }

const stranger = (asker: Asker): Asker => ({ ...asker, actor: `doctor-${randomUUID()}` })

const POLICIES = { authzen: 'the policy server', module: 'the access module' }

/** Throws if the policy gives `asker` no decision. */
export async function tryAccess(
  entry: Entry,
  place: Place,
  asker: Asker,
  deadlineMs: number,
): Promise<Tried | undefined> {
  const policy = await openPolicy(entry, place)
  if (!policy) return undefined
  const by = typeof entry.access === 'object' ? POLICIES[entry.access.type] : 'the access file'
  const ask = (who: Asker, timeoutMs: number) =>
    within(timeoutMs, `The provider's "access"`, async (signal) => {
      const [verdict] = await policy.ask(who, [PROBE_ID], new DriverContext(new ReadSession(signal)))
      return verdict
    })
  try {
    await ask(asker, startTimeoutMs(entry))
    if ((await ask(asker, deadlineMs)) === undefined)
      throw unavailable("The provider's policy server answered with an error, or with no decision.", 'See its own log.')
    // A policy may fail for an actor that it does not know, which allows nothing.
    const isOpen = await ask(stranger(asker), deadlineMs).catch(() => false)
    const warning = `"access" lets a made-up actor read a made-up id. Check that ${by} is meant to allow that.`
    return { by, isSure: !isOpen, warnings: isOpen ? [warning] : [] }
  } finally {
    await policy.close?.()
  }
}

/** Throws if the module fails for `asker`. The made-up actor's token, if there is one, is never sent. */
export async function tryCredentials(
  entry: Entry,
  place: Place,
  asker: Asker,
  deadlineMs: number,
): Promise<(Tried & { hasToken: boolean }) | undefined> {
  if (!('credentials' in entry && entry.credentials)) return undefined
  const tokenOf = await openTokens(entry.credentials, place)
  const ask = (who: Asker, timeoutMs: number) =>
    within(timeoutMs, `The provider's "credentials"`, (signal) => tokenOf(who, signal))
  const own = await ask(asker, startTimeoutMs(entry)).catch((error) => {
    if (errorCode(error) !== 'credentials_required') throw error
  })
  const strangers = await ask(stranger(asker), deadlineMs).catch(() => undefined)
  // A module may make a token for any name, and leave it to the origin to know the name.
  const isShared = strangers !== undefined && (own === undefined || own === strangers)
  const warnings = [
    isShared &&
      '"credentials" gives a made-up actor a token that may be shared. Have it return null for an actor without their own.',
    !own &&
      `"credentials" has no token for ${JSON.stringify(asker.actor)}, so the origin was not tried. Name an actor who has one in --actor.`,
  ].filter((warning) => typeof warning === 'string')
  return { by: "the origin, with each actor's own token", isSure: !isShared, warnings, hasToken: Boolean(own) }
}

/** What the provider itself tells its origin. */
function ownCheck(entry: Entry): Check | undefined {
  const unsure = (by: string) => ({ by, isSure: false })
  switch (entry.type) {
    case 'files':
    case 'git':
    case 's3':
      return undefined
    case 'sql':
      if (entry.actorRole) return { by: "the database, under the actor's role", isSure: true }
      return entry.actorSetting || bindsActor(entry.query) ? unsure('the query, or a policy on its rows') : undefined
    case 'web':
      return entry.actorHeader ? unsure('the site, if it acts on "actorHeader"') : undefined
    case 'mcp':
      return unsure('the server, if it acts on the actor in _meta, as few do')
    default:
      return unsure("the provider's own code")
  }
}

export function rightsOf(entry: Entry, tried: (Check | undefined)[]): Rights {
  const checks = [...tried, ownCheck(entry)].filter((check) => check !== undefined)
  const sure = checks.filter(({ isSure }) => isSure)
  const by = (sure.length > 0 ? sure : checks).map((check) => check.by).join(' and by ')
  if (sure.length > 0) return { perActor: 'yes', detail: `Per actor, by ${by}.` }
  if (checks.length > 0)
    return { perActor: 'maybe', detail: `Maybe per actor, by ${by}. Try it with check-provider --forbidden-actor.` }
  const keys = entry.type === 'web' ? '"access" or "credentials"' : '"access"'
  return { perActor: 'no', detail: `Not per actor: anyone may read any of its sources. Set ${keys}.` }
}
