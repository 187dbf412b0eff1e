export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

/** For cleaning up after an error, which a second error must not hide. */
export const ignore = (): void => {}
