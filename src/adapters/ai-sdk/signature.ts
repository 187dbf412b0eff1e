// ECDSA on P-256, which Web Crypto has in every runtime.

import QuickLRU from 'quick-lru'
import { base64Of } from './parts.js'

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }

/** Each call checks the whole history again, so valid signatures are remembered. */
const verified = new QuickLRU<string, true>({ maxSize: 10_000 })

const utf8 = (text: string) => new TextEncoder().encode(text)
const bytesOf = (base64: string) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))

export interface Signer {
  publicKey: string
  sign(digest: string): Promise<string>
}

export async function newSigner(): Promise<Signer> {
  const { publicKey, privateKey } = await crypto.subtle.generateKey(ALGORITHM, false, ['sign', 'verify'])
  return {
    publicKey: base64Of(new Uint8Array(await crypto.subtle.exportKey('raw', publicKey))),
    sign: async (digest) => base64Of(new Uint8Array(await crypto.subtle.sign(ALGORITHM, privateKey, utf8(digest)))),
  }
}

export async function verify(publicKey: string, signature: string, digest: string): Promise<boolean> {
  const entry = JSON.stringify([publicKey, signature, digest])
  if (verified.has(entry)) return true
  try {
    const key = await crypto.subtle.importKey('raw', bytesOf(publicKey), ALGORITHM, false, ['verify'])
    if (!(await crypto.subtle.verify(ALGORITHM, key, bytesOf(signature), utf8(digest)))) return false
  } catch {
    return false
  }
  verified.set(entry, true)
  return true
}
