// The forms by which an admin acts. Each takes two clicks.
import type { Child } from 'hono/jsx'
import type { Revocation } from '../../protocol/types.js'
import type { Links } from '../links.js'
import { Time } from './basics.js'

type Danger = { summary: string; action: string; button: string; children?: Child }

export const DangerForm = ({ summary, action, button, children }: Danger) => (
  <details class="card danger">
    <summary>{summary}…</summary>
    <form method="post" action={action}>
      {children}
      <button class="destructive" type="submit">
        {button}
      </button>
    </form>
  </details>
)

export const ConfirmButton = ({ summary, action, button }: Omit<Danger, 'children'>) => (
  <details class="confirm">
    <summary>{summary}…</summary>
    <form method="post" action={action}>
      <button type="submit">{button}</button>
    </form>
  </details>
)

/** A revocation of a mistyped name stops nothing, so the form is not sent until this is ticked. */
export const SpellingCheck = ({ children }: { children?: Child }) => (
  <p class="mistake">
    <label>
      <input type="checkbox" required /> {children} I have checked the spelling.
    </label>
  </p>
)

/** `back` is the page to return to. */
export const LiftButton = ({ id, back, links }: { id: string; back: string; links: Links }) => (
  <ConfirmButton summary="Lift" action={links.lift(id, back)} button="Lift the revocation" />
)

type Standing = { revocations: Revocation[]; back: string | false; links: Links; children?: Child }

/** Without `back` they can't be lifted. */
export const RevokedNotices = ({ revocations, back, links, children }: Standing) => (
  <>
    {revocations.map(({ id, createdAt }) => (
      <div class="notice bad" role="status">
        <span>
          <strong>Revoked</strong> in this project since <Time at={createdAt} />. {children}
        </span>
        {back && <LiftButton id={id} back={back} links={links} />}
      </div>
    ))}
  </>
)
