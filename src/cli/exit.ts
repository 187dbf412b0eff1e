export const exitCodes = { done: 0, failed: 1, usage: 2, refused: 3, waiting: 4 } as const

/** Ends a command with this message on standard error. A ConfigError exits 2, and any other error 1. */
export class Exit extends Error {
  override name = 'Exit'

  constructor(
    readonly exitCode: number,
    message: string,
  ) {
    super(message)
  }
}
