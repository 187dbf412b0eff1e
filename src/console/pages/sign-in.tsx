import type { Context } from 'hono'
import { setCookie } from 'hono/cookie'
import { sha256 } from '../../protocol/digest.js'
import { principalOf } from '../../server/access.js'
import type { Services } from '../../server/services.js'
import { HOME, pageOrNone, SIGN_IN, withQuery } from '../links.js'
import { render } from '../parts/frame.js'
import { SESSION_COOKIE, SESSION_SECONDS, sealSession } from '../session.js'

const nextOf = ({ req }: Context) => pageOrNone(req.query('next'))

export function signInPage(http: Context, mistake?: string): Response {
  const body = (
    <form class="card sign-in" method="post" action={withQuery(SIGN_IN, { next: nextOf(http) })}>
      <h1>Sign in</h1>
      {http.req.query('unsent') !== undefined && (
        <p class="mistake" role="alert">
          Your sign-in had ended, so nothing was changed. Sign in, and send the form again.
        </p>
      )}
      <label for="key">API key</label>
      <input id="key" name="key" type="password" required autofocus autocomplete="off" />
      {mistake && (
        <p class="mistake" role="alert">
          {mistake}
        </p>
      )}
      <button class="primary" type="submit">
        Sign in
      </button>
      <p class="note">
        Any key of this gateway will do. To make one that can only look, run{' '}
        <code>source-recheck keys create --role viewer</code>
      </p>
    </form>
  )
  return render({ title: 'Sign in', body }, { status: mistake ? 403 : 200 })
}

export async function signIn(http: Context, services: Services): Promise<Response> {
  const { req } = http
  const key = new URLSearchParams(await req.text()).get('key')?.trim() ?? ''
  const principal = await principalOf(services, sha256(key))
  if (!principal) return signInPage(http, 'That key is not known. It may have been deleted.')
  // The browser knows whether it spoke TLS, also where a proxy has ended it.
  const secure = req.header('origin')?.startsWith('https:') || req.header('x-forwarded-proto') === 'https'
  const settings = { path: HOME, httpOnly: true, sameSite: 'Lax', secure, maxAge: SESSION_SECONDS } as const
  setCookie(http, SESSION_COOKIE, sealSession(principal, key), settings)
  return http.redirect(nextOf(http) ?? HOME, 303)
}
