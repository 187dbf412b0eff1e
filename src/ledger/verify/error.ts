export class VerificationError extends Error {
  override name = 'VerificationError'

  constructor(
    readonly code: 'key_invalid' | 'malformed' | 'signature_invalid' | 'entry_invalid' | 'incomplete',
    message: string,
  ) {
    super(message)
  }
}
