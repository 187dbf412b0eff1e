// Each part of a model's answer carries a stamp: the step that made it, what that step binds, and a signature.
// A streamed part leaves before the rest of the answer is known, and any other part may be pruned later. So the step
// binds a one-time public key rather than the parts' hashes, and each part can be checked alone.
import type { ProviderMetadata } from 'ai'
import { hashValue } from '../../client/adapter.js'
import type { Handle } from '../../client/index.js'
import { isRecord } from '../shared/values.js'
import { base64Of, isFile, type Part, resultOf } from './parts.js'
import { newSigner, verify } from './signature.js'

const KEY_PREFIX = 'key:'

interface Stamp {
  step: string
  /** The public key and the digest of the history. In a stamp of version 0.1, which has no key, the parts' digests. */
  parts: string[]
  signatures: string[]
}

export interface Stamper {
  /** The step, with the output that it must bind. */
  handle: Handle<string[]>
  /** `forms` are the shapes that the part may have in a history. */
  stamp(forms: readonly Part[], metadata: ProviderMetadata | undefined): Promise<ProviderMetadata>
}

export const outputOf = (parts: Iterable<string>): string[] => [...new Set(parts)].sort()

/** The form of a file that the model gave as a URL. The SDK stores what it downloads, which can't be known here. */
export const withAnyContent = (file: Part): Part => ({ ...file, data: 'any content' })

function digestOf(part: Part): string {
  const { type, text, kind, data, toolCallId, toolName, input, output } = part
  if (type === 'tool-call') return hashValue([type, toolCallId, toolName, input])
  if (type === 'tool-result') return hashValue([type, toolCallId, resultOf(output)])
  return hashValue([type, isFile(part) ? base64Of(data) : (text ?? kind)])
}

export async function newStamper(step: string, historyDigest: string): Promise<Stamper> {
  const { publicKey, sign } = await newSigner()
  const parts = outputOf([historyDigest, KEY_PREFIX + publicKey])
  return {
    handle: { step, value: parts },
    async stamp(forms, metadata) {
      const signatures = await Promise.all(outputOf(forms.map(digestOf)).map(sign))
      return { ...metadata, sourceRecheck: { step, parts: [...parts], signatures } }
    },
  }
}

export function stampOf({ providerOptions }: Part): Stamp | undefined {
  const stamp = providerOptions?.sourceRecheck
  if (!isRecord(stamp) || typeof stamp.step !== 'string' || !Array.isArray(stamp.parts)) return undefined
  if (!/^[0-9a-f]{32}$/.test(stamp.step)) return undefined
  const signatures = Array.isArray(stamp.signatures) ? stamp.signatures.map(String) : []
  return { step: stamp.step, parts: stamp.parts.map(String), signatures }
}

/** Version 0.1 bound only the id of an invalid call, and of the result of a tool that the vendor ran. */
function unsignedDigestOf(part: Part, { parts }: Stamp): string {
  if (part.type === 'tool-result') return hashValue([part.type, part.toolCallId])
  const invalid = hashValue(['invalid-call', part.toolCallId])
  return part.type === 'tool-call' && parts.includes(invalid) ? invalid : digestOf(part)
}

/** What the part claims that its step binds. An edited part adds its digest, so that the gate finds a mismatch. */
export async function claimOf(part: Part, stamp: Stamp): Promise<string[]> {
  const publicKey = stamp.parts.find((entry) => entry.startsWith(KEY_PREFIX))?.slice(KEY_PREFIX.length)
  if (publicKey === undefined) return [...stamp.parts, unsignedDigestOf(part, stamp)]
  const digest = digestOf(part)
  for (const signed of isFile(part) ? [digest, digestOf(withAnyContent(part))] : [digest]) {
    for (const signature of stamp.signatures) if (await verify(publicKey, signature, signed)) return stamp.parts
  }
  // Marked, so that it can't pass for the digest of the history.
  return [...stamp.parts, `unsigned:${digest}`]
}

export function withoutStamp<P extends Part>(part: P): P {
  if (!stampOf(part)) return part
  const { sourceRecheck: _, ...rest } = part.providerOptions ?? {}
  return { ...part, providerOptions: Object.keys(rest).length > 0 ? rest : undefined }
}
