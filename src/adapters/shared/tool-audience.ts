// Whom a tool shows its input to, such as the recipient of a message.
import { audienceOf } from '../../client/adapter.js'
import { isRecord } from './values.js'

/** By tool name: the audience of a call, from its input. */
export type ToolAudience = Readonly<
  Record<string, { of(input: unknown): readonly string[] | PromiseLike<readonly string[]> }['of']>
>

/** `tools` are the names that it may have. A mistyped one would leave the real tool without its audience. */
export function assertToolAudience(toolAudience: ToolAudience | undefined, tools: readonly string[] | undefined): void {
  if (toolAudience === undefined) return
  if (!isRecord(toolAudience) || !Object.values(toolAudience).every((each) => typeof each === 'function'))
    throw new TypeError('`toolAudience` must have a function for each tool, such as { send: ({ to }) => [to] }.')
  const unknown = tools && Object.keys(toolAudience).find((name) => !tools.includes(name))
  if (unknown !== undefined)
    throw new TypeError(`\`toolAudience\` names "${unknown}", which is no tool that runs here.`)
}

/** What a function of the user's gave. Nothing is not the same as nobody: it may have lost a field. */
export function listOfActors(given: readonly string[] | undefined): string[] {
  if (given === undefined) throw new TypeError('A function for an audience must return a list of actors.')
  return audienceOf(given) ?? []
}

export async function audienceOfCall(toolAudience: ToolAudience = {}, name: string, input: unknown): Promise<string[]> {
  return Object.hasOwn(toolAudience, name) ? listOfActors(await toolAudience[name]?.(input)) : []
}
