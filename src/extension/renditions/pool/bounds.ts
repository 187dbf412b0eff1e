const MIB = 1024 * 1024

export const defaultBounds = {
  /** For one source. Processor time, so that a busy machine makes no document unreadable. */
  cpuMs: 60_000,
  /** For one process. */
  memoryBytes: 1024 * MIB,
  /** A process that has not answered by then is ended, and the source can be tried again. */
  wallMs: 300_000,
  /** A source that takes longer makes room for those behind it. */
  quickMs: 2000,
  /** The sources that wait for a process. */
  waitingBytes: 128 * MIB,
  /** More than one gate may cover, or else a retry could never find all of its texts. */
  cachedBytes: 128 * MIB,
}

export type Bounds = typeof defaultBounds

export type Watch = Pick<Bounds, 'cpuMs' | 'memoryBytes'> & { parentPid: number }

/** The file descriptor on which a process says which bound it has passed, before it ends itself. */
export const VERDICT_FD = 4
