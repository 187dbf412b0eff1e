const SIGN_IN_PATH = /\/(wp-|do|service)?((log|sign)[-_]?(in|on)|sso|authorize)(\.\w+)?\/?$/i
/** The parameters in which sign-in pages are told where to send the user afterwards. */
const RETURN_PARAMETER = /^(next|continue|rd|came_from|(os_)?destination|(return|redirect|back)_?(to|ur[il])?)$/i

/** Whether a temporary redirect from `asked` to `target` sends the user off to sign in. */
export function leadsToSignIn(asked: URL, target: URL): boolean {
  if (isSignInAddress(asked) || target.href.split('?')[0] === asked.href.split('?')[0]) return false
  const leadsBack = ([name, value]: [string, string]) =>
    RETURN_PARAMETER.test(name) && URL.canParse(value, asked.href) && new URL(value, asked).pathname === asked.pathname
  return isSignInAddress(target) || [...target.searchParams].some(leadsBack)
}

export const isSignInAddress = (url: URL): boolean => SIGN_IN_PATH.test(url.pathname)

/** It takes both signs: many pages have a box for signing in, and some are about signing in. */
export const isSignInPage = (html: string): boolean =>
  /<title[^<>]*>[^<]*\b(log|sign)[ -]?(in|on)\b/i.test(html) && /<input\s[^<>]*\btype\s*=\s*["']?password/i.test(html)
