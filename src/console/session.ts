// A session is its key, sealed under that key's stored hash. So it needs no table and no secret among replicas, and
// ends when the key is deleted. Neither the cookie nor the store alone gives the key, or is enough to make a session.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto'
import { sha256 } from '../protocol/digest.js'
import { hashOfKey, type Principal } from '../runmgr/admin/keys.js'
import { principalOf } from '../server/access.js'
import type { Services } from '../server/services.js'

export const SESSION_COOKIE = 'source_recheck_session'
export const SESSION_SECONDS = 12 * 3600

const CIPHER = 'aes-256-gcm'
const NONCE_BYTES = 12
const TAG_BYTES = 16

const secretOf = (keySha256: string): Buffer => createHmac('sha256', keySha256).update('console session').digest()

export function sealSession({ id }: Principal, key: string): string {
  const nonce = randomBytes(NONCE_BYTES)
  const cipher = createCipheriv(CIPHER, secretOf(sha256(key)), nonce)
  const sealed = [cipher.update(`${Date.now() + SESSION_SECONDS * 1000} ${key}`), cipher.final()]
  return `${id}.${Buffer.concat([nonce, cipher.getAuthTag(), ...sealed]).toString('base64url')}`
}

function holdsKey(bytes: Buffer, keySha256: string): boolean {
  try {
    const nonce = bytes.subarray(0, NONCE_BYTES)
    const decipher = createDecipheriv(CIPHER, secretOf(keySha256), nonce, { authTagLength: TAG_BYTES })
    decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES))
    const text = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString()
    const [expiresAtMs, key = ''] = text.split(' ')
    return Date.now() < Number(expiresAtMs) && sha256(key) === keySha256
  } catch {
    return false
  }
}

/** Reads the key afresh for each page, as the API does for each request. */
export async function openSession(services: Services, cookie = ''): Promise<Principal | undefined> {
  const [, id, sealed] = /^(\w{1,64})\.([\w-]+)$/.exec(cookie) ?? []
  if (id === undefined || sealed === undefined) return undefined
  const bytes = Buffer.from(sealed, 'base64url')
  const keySha256 =
    [...services.adminKeyHashes].find((hash) => holdsKey(bytes, hash)) ?? (await hashOfKey(services.runtime.store, id))
  return keySha256 !== undefined && holdsKey(bytes, keySha256) ? principalOf(services, keySha256) : undefined
}
