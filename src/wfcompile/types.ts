import type { Client, Decision } from '../client/index.js'

export type Model = (prompt: string, options: { signal: AbortSignal | undefined }) => Promise<string>

export interface Progress {
  step: string
  event: 'started' | 'finished' | 'discarded'
}

interface CommonOptions {
  client: Client
  /** The path of the state file. */
  state: string
  /** Required if the workflow has a prompt or a judge. */
  model?: Model
  signal?: AbortSignal
  onProgress?(progress: Progress): void
}

export interface RunWorkflowOptions extends CommonOptions {
  /** The path of the workflow file. */
  workflow: string
  actor: string
  inputs?: Record<string, string>
}

export interface ResumeWorkflowOptions extends CommonOptions {
  /** Grants the approvals that an earlier call showed. */
  approve?: boolean
  /** The person who is shown the approvals and the outputs, and so needs the right to their sources. They approve. */
  as?: string
  repair?: boolean
  /** Tools of unknown outcome to run again. */
  retry?: readonly string[]
  /** Tools of unknown outcome to take as done, with no output. */
  skip?: readonly string[]
}

export interface StepText {
  step: string
  text: string
}

export type Outcome =
  /** `outputs`: those of the steps that no other uses. `withheld`: such steps that no longer pass the gate. */
  | { status: 'done'; outputs: StepText[]; withheld: string[] }
  | { status: 'waiting'; approvals: StepText[] }
  /** A judge did not pass. Its `answer` is left out if it no longer passes the gate. */
  | { status: 'rejected'; step: string; answer?: string }
  | { status: 'failed'; step: string; message: string }
  /** These tools were started and never reported back. */
  | { status: 'unknown'; steps: string[] }
  | Denied

export interface Denied {
  status: 'denied'
  decision: Decision
  retryable: boolean
  /** The step that was stopped, unless it was the resume itself. */
  step?: string
  /** The steps that a repair would run again. */
  affected: string[]
  /** The completed tools among them that are not `repeatable`. They rule a repair out. */
  unrepeatable: string[]
}
