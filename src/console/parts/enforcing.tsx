// What a project enforces, and the forms that change it.
import type { ReasonCode } from '../../protocol/reasons.js'
import type { Project } from '../../protocol/types.js'
import { NEVER_SOFTENED } from '../../runmgr/gate/mode.js'
import type { Links } from '../links.js'
import { ConfirmButton, DangerForm } from './actions.js'
import { Badge } from './basics.js'

/** `back` is the page to return to. Without it nothing can be changed. */
type Props = { project: Project; back: string | false; links: Links }

export function ReasonMode({ reason, project, back, links }: Props & { reason: ReasonCode }) {
  const isFixed = project.mode === 'enforce' || NEVER_SOFTENED.includes(reason)
  const isEnforced = isFixed || project.enforce?.includes(reason)
  const verb = isEnforced ? 'Observe' : 'Enforce'
  return (
    <div class="chips">
      <Badge tone={isEnforced ? 'good' : 'warn'}>{isEnforced ? 'enforced' : 'observed'}</Badge>
      {back && !isFixed && (
        <ConfirmButton
          summary={verb}
          action={links.enforce({ reason, mode: verb.toLowerCase(), back })}
          button={`${verb} ${reason}`}
        />
      )}
    </div>
  )
}

export function ModeForm({ project, back, links }: Props) {
  if (!back) return null
  return project.mode === 'observe' ? (
    <DangerForm
      summary="Enforce every reason"
      action={links.enforce({ mode: 'enforce', back })}
      button="Enforce them all"
    >
      <p>
        From then on, all that would be denied is denied, also during an outage. That includes outputs which observe
        mode let be made from stale ones.
      </p>
    </DangerForm>
  ) : (
    <DangerForm
      summary="Switch to observe mode"
      action={links.enforce({ mode: 'observe', back })}
      button="Only observe"
    >
      <p>
        Stale outputs then pass in this project, also for people who have lost the right to their sources. Revocations
        and halts still deny
        {project.enforce?.length ? `, and so does ${project.enforce.join(', ')}.` : '.'}
      </p>
    </DangerForm>
  )
}
