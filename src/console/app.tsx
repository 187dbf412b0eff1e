import { type Context, Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { deleteCookie, getCookie } from 'hono/cookie'
import { csrf } from 'hono/csrf'
import { HTTPException } from 'hono/http-exception'
import { secureHeaders } from 'hono/secure-headers'
import { Denial, Problem } from '../protocol/errors.js'
import type { Role } from '../protocol/types.js'
import { idSchema } from '../protocol/values.js'
import type { Principal } from '../runmgr/admin/keys.js'
import { getProject } from '../runmgr/admin/projects.js'
import { type RequestContext, withContext } from '../runmgr/request/context.js'
import { authorise } from '../server/access.js'
import { describeError } from '../server/problem.js'
import { PATIENT_MS } from '../server/route.js'
import type { Services } from '../server/services.js'
import type { ProviderHealth } from '../server/telemetry/provider-health.js'
import { serveAsset } from './assets.js'
import { HOME, linksOf, pageOrNone, SIGN_IN, withQuery } from './links.js'
import type { PageHandler } from './page.js'
import { projectPages } from './pages/index.js'
import { projectsPage } from './pages/projects.js'
import { signIn, signInPage } from './pages/sign-in.js'
import { Empty } from './parts/basics.js'
import { render, type Setting } from './parts/frame.js'
import { openSession, SESSION_COOKIE } from './session.js'

/** Pages share the event loop with the gates, so only a few are made at a time. */
const MAX_PAGES_IN_FLIGHT = 8
/** Room beyond that for admins, who must reach the page with the form before they can revoke. */
const RESERVED_PAGES = 2
const MAX_FORM_BYTES = 8192

const [NONE, SELF] = [["'none'"], ["'self'"]]
const headers = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    styleSrc: SELF,
    scriptSrc: SELF,
    imgSrc: SELF,
    formAction: SELF,
    baseUri: NONE,
    frameAncestors: NONE,
  },
  // Under no-referrer a browser hides a form's origin too.
  referrerPolicy: 'same-origin',
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
})

const TITLES: Record<number, string> = {
  400: 'That is not valid',
  403: 'Not allowed',
  404: 'Not found',
  503: 'Try again',
}

function explainFailure(error: Error): { status: number; detail: string } {
  if (error instanceof HTTPException)
    return { status: error.status, detail: error.message || 'This form works only from a page of the console.' }
  if (error instanceof Denial) return { status: 503, detail: error.decision.reasons[0]?.detail ?? 'The store failed.' }
  return error instanceof Problem ? describeError(error) : { status: 500, detail: "The gateway's log has the cause." }
}

/** Signing in leads back to the page that was asked for, or to the one whose form could not be sent. */
function signInLink({ req }: Context): string {
  const isForm = req.method !== 'GET'
  const from = (isForm ? req.header('referer') : req.url) ?? ''
  const url = URL.canParse(from) ? new URL(from) : undefined
  return withQuery(SIGN_IN, { next: url && pageOrNone(url.pathname + url.search), unsent: isForm ? '' : undefined })
}

export function createConsole(services: Services, health: ProviderHealth): Hono {
  const app = new Hono({ strict: false }).basePath(HOME)
  let inFlight = 0
  /** As much as is known of each request, for the header of its error page. */
  const settings = new WeakMap<Request, Setting>()

  const within = (http: Context, work: (context: RequestContext) => Promise<Response>) => {
    const options = { project: http.req.param('project') ?? '', signal: http.req.raw.signal }
    return withContext(services.runtime, { ...options, timeoutMs: PATIENT_MS }, work)
  }

  const signedIn =
    (work: (http: Context, context: RequestContext, principal: Principal) => Promise<Response>) => (http: Context) =>
      within(http, async (context) => {
        const principal = await openSession(services, getCookie(http, SESSION_COOKIE))
        if (!principal) return http.redirect(signInLink(http), 303)
        settings.set(http.req.raw, { principal })
        return work(http, context, principal)
      })

  const serve = (role: Role, page: PageHandler) =>
    signedIn(async (http, context, principal) => {
      authorise(principal, role, context.project)
      if (Object.values(http.req.param()).some((value) => !idSchema.safeParse(value).success))
        throw new Problem('not_found', 'The address holds no valid id.')
      const room = MAX_PAGES_IN_FLIGHT + (principal.role === 'admin' ? RESERVED_PAGES : 0)
      // An admin's actions are exempt from the limit.
      if (role !== 'admin' && inFlight >= room)
        throw new HTTPException(503, { message: 'Too many pages are being made just now.' })
      inFlight++
      context.cleanups.push(() => inFlight--)
      const { project } = await getProject(context)
      settings.set(http.req.raw, { principal, project })
      const id = http.req.param('id') ?? ''
      const view = await page({ http, context, principal, project, id, links: linksOf(project.id), services, health })
      await context.deadline.pause()
      return view instanceof Response ? view : render(view, { principal, project })
    })

  app.use(headers, csrf())
  app.post(
    '*',
    bodyLimit({
      maxSize: MAX_FORM_BYTES,
      onError: () => Promise.reject(new Problem('too_large', 'The form is too large.')),
    }),
  )
  app.get('/assets/:name', serveAsset)
  app.get('/sign-in', (http) => signInPage(http))
  app.post('/sign-in', (http) => within(http, () => signIn(http, services)))
  app.post('/sign-out', (http) => {
    deleteCookie(http, SESSION_COOKIE, { path: HOME })
    return http.redirect(SIGN_IN, 303)
  })
  app.get('/', signedIn(projectsPage))
  for (const [method, path, role, page] of projectPages) app.on(method, `/projects/:project${path}`, serve(role, page))

  const noSuchPage = () => Promise.reject(new Problem('not_found', 'The console has no such page.'))
  app.get('/projects/:project/*', serve('viewer', noSuchPage))
  app.notFound((http) => (getCookie(http, SESSION_COOKIE) ? signedIn(noSuchPage)(http) : noSuchPage()))
  app.onError((error, { req }) => {
    const { status, detail } = explainFailure(error)
    // A page fails when its reader disconnects, which is not worth logging.
    if (status === 500 && !req.raw.signal.aborted) services.log.error({ stack: error.stack }, 'console')
    const title = TITLES[status] ?? 'That failed'
    const body = (
      <Empty title={title} isPage>
        {detail} <a href={withQuery(HOME, { after: '' })}>Back to the projects</a>
      </Empty>
    )
    return render({ title, body }, { ...settings.get(req.raw), status })
  })
  return app
}
