import { withSiblings } from '../client/adapter.js'
import type { Handle, Use } from '../client/index.js'
import type { Execution } from './execution.js'
import { mutates } from './link.js'

/** The finished tools that edit sources. */
export const editorsOf = ({ steps, state }: Execution): Handle[] =>
  steps.filter(mutates).flatMap(({ id }) => state.handles.get(id) ?? [])

/** Lets the tools' edits count for a gate that does not use those tools. */
export const withOwnEdits = <T>(execution: Execution, gate: (editors: readonly Use[]) => Promise<T>): Promise<T> =>
  withSiblings(() => editorsOf(execution), gate)
