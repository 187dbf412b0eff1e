import { randomUUID } from 'node:crypto'

/** The time, so that indexes grow at one end, then 64 random bits. */
export function newUid(): string {
  const random = randomUUID()
  return Date.now().toString(36).padStart(9, '0') + random.slice(0, 4) + random.slice(-12)
}
