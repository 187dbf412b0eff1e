import { type Context, Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { deleteCookie, getCookie } from 'hono/cookie'
import { csrf } from 'hono/csrf'
import { HTTPException } from 'hono/http-exception'
import { secureHeaders } from 'hono/secure-headers'
import { Denial, Problem } from '../../protocol/errors.js'
import type { Role } from '../../protocol/types.js'
import { idSchema } from '../../protocol/values.js'
import { type Call, withCall } from '../../runmgr/call.js'
import type { Principal } from '../../runmgr/keys.js'
import { getProject } from '../../runmgr/projects.js'
import { authorise } from '../access.js'
import { describeError } from '../problem.js'
import { PATIENT_MS } from '../route.js'
import type { Services } from '../services.js'
import type { ProviderHealth } from '../telemetry/provider-health.js'
import { serveAsset } from './assets.js'
import { HOME, linksOf, SIGN_IN, withQuery } from './links.js'
import { projectPages } from './pages/index.js'
import { projectsPage } from './pages/projects.js'
import { signIn, signInPage } from './pages/sign-in.js'
import { Empty } from './parts/basics.js'
import { render } from './parts/frame.js'
import { openSession, SESSION_COOKIE } from './session.js'
import type { Page } from './visit.js'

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
  if (error instanceof Denial) return { status: 503, detail: 'The store failed, or did not answer in time.' }
  return error instanceof Problem ? describeError(error) : { status: 500, detail: "The gateway's log has the cause." }
}

export function createConsole(services: Services, health: ProviderHealth): Hono {
  const app = new Hono({ strict: false }).basePath(HOME)
  let inFlight = 0

  const within = (context: Context, work: (call: Call) => Promise<Response>) => {
    const options = { project: context.req.param('project') ?? '', signal: context.req.raw.signal }
    return withCall(services.runtime, { ...options, timeoutMs: PATIENT_MS }, work)
  }

  const signedIn =
    (work: (context: Context, call: Call, principal: Principal) => Promise<Response>) => (context: Context) =>
      within(context, async (call) => {
        const principal = await openSession(services, getCookie(context, SESSION_COOKIE))
        if (principal) return work(context, call, principal)
        const { pathname, search } = new URL(context.req.url)
        const next = context.req.method === 'GET' && pathname !== HOME ? pathname + search : undefined
        return context.redirect(withQuery(SIGN_IN, { next }), 303)
      })

  const serve = (role: Role, page: Page) =>
    signedIn(async (context, call, principal) => {
      authorise(principal, role, call.project)
      if (Object.values(context.req.param()).some((value) => !idSchema.safeParse(value).success))
        throw new Problem('not_found', 'The address holds no valid id.')
      const room = MAX_PAGES_IN_FLIGHT + (principal.role === 'admin' ? RESERVED_PAGES : 0)
      // A revocation must get through, however many are looking.
      if (role !== 'admin' && inFlight >= room)
        throw new HTTPException(503, { message: 'Too many pages are being made just now.' })
      inFlight++
      call.cleanups.push(() => inFlight--)
      const { project } = await getProject(call)
      const id = context.req.param('id') ?? ''
      const visit = { context, call, principal, project, id, links: linksOf(project.id), services, health }
      const view = await page(visit)
      await call.deadline.pause()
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
  app.get('/sign-in', (context) => signInPage(context))
  app.post('/sign-in', (context) => within(context, () => signIn(context, services)))
  app.post('/sign-out', (context) => {
    deleteCookie(context, SESSION_COOKIE, { path: HOME })
    return context.redirect(SIGN_IN, 303)
  })
  app.get('/', signedIn(projectsPage))
  for (const [method, path, role, page] of projectPages) app.on(method, `/projects/:project${path}`, serve(role, page))

  app.notFound(() => Promise.reject(new Problem('not_found', 'The console has no such page.')))
  app.onError((error, { req }) => {
    const { status, detail } = explainFailure(error)
    // A page that its reader has left is given up, which is no fault.
    if (status === 500 && !req.raw.signal.aborted) services.log.error({ stack: error.stack }, 'console')
    const title = TITLES[status] ?? 'That failed'
    const body = (
      <Empty title={title} isPage>
        {detail} <a href={HOME}>Back to the console</a>
      </Empty>
    )
    return render({ title, body }, { status })
  })
  return app
}
