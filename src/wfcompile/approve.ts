import type { Execution } from './execution.js'
import { Renderer } from './renderer.js'

/**
 * Approves only what was shown before: a repair has removed the approvals of the steps that it dropped. For a named
 * approver the step is made anew, with the same text and that person as its audience, so the lineage says who approved.
 */
export async function approveShown(execution: Execution): Promise<void> {
  const { steps, state, audience } = execution
  for (const planned of steps) {
    if (planned.kind !== 'approval' || state.approvals.get(planned.id) !== 'shown') continue
    if (audience) {
      const handle = await Renderer.admit(execution, planned, async (renderer) => renderer.fill(planned.show), audience)
      state.handles.set(planned.id, handle)
      state.approvers.set(planned.id, ...audience)
    }
    state.approvals.set(planned.id, 'approved')
  }
}
