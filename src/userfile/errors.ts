export interface Position {
  line: number
  column: number
}

/** A mistake in a file that a person wrote. The message holds none of the file's text, which may be secret. */
export class UserFileError extends Error {
  override name = 'UserFileError'

  constructor(
    message: string,
    readonly position?: Position,
  ) {
    super(message)
  }
}
