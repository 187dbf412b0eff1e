/** One spelling for each path, so that no other gets past a glob or a revocation. */
export const isPlainPath = (id: string): boolean => !/\0|(?:^|\/)\.{0,2}(?:\/|$)/.test(id)
