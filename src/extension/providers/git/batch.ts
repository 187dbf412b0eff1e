import { type DriverContext, failure, type Outcome, outcomes } from '../../driver.js'
import type { Failure } from '../../reader.js'
import { digestSource } from '../../reading/digest.js'
import { mediaTypeOf } from '../files/read-file.js'
import { attributesOf } from './attributes.js'
import { notFetched, pointerIn, readLfsObject } from './lfs.js'
import { convertsCrlf, hashWithCrlf, isPlainText, mayHaveHadCrlf } from './line-ends.js'
import type { Repository } from './repository.js'
import { Snapshot } from './snapshot.js'

const ambiguous = failure(
  'provider_unavailable',
  'The provider\'s "ref" names more than one tag or branch, and they differ in this file. Write the name in full.',
)

type Blob = Parameters<Repository['content']>[0]

/** The outcomes of one request. */
export class Batch {
  readonly #outcomes = new Map<string, Outcome>()
  /** Blobs whose outcome depends on their attributes, which are looked up for all at once. */
  readonly #undecided = new Map<string, { blob: Blob; committed: Outcome; isPlain: boolean }>()
  readonly #snapshot: Snapshot
  readonly #namesakes: Snapshot[]

  constructor(
    private readonly repository: Repository,
    [tip, ...otherTips]: [string, ...string[]],
    private readonly isWritable: boolean,
    private readonly context: DriverContext,
  ) {
    this.#snapshot = new Snapshot(repository, tip, context)
    this.#namesakes = otherTips.map((other) => new Snapshot(repository, other, context))
  }

  /** `id` must be a plain path. */
  async add(id: string, content: boolean): Promise<void> {
    const oid = await this.#blobAt(id)
    this.#outcomes.set(id, typeof oid !== 'string' ? oid : content ? await this.#read(id, oid) : outcomes.ok)
  }

  async finish(): Promise<Map<string, Outcome>> {
    const { repository, context } = this
    const all = await attributesOf(repository.git, [...this.#undecided.keys()], this.#snapshot.attributeFiles)
    for (const [id, { blob, committed, isPlain }] of this.#undecided) {
      const attributes = all.get(id)
      if (!attributes || !committed.ok || !committed.digests) continue
      if (this.#outcomes.get(id) === notFetched) {
        // A file that only looks like a pointer, such as a test's fixture, is its own text.
        if (attributes.filter !== 'lfs') this.#outcomes.set(id, committed)
      } else if (convertsCrlf(attributes, (await repository.settings()).autocrlf, isPlain)) {
        // Fetched again, so that a gate need not hold every blob until here.
        await context.hold(blob.size)
        committed.digests.writtenHash = await hashWithCrlf(await repository.content(blob), context)
        context.free(blob.size)
      }
    }
    return this.#outcomes
  }

  /** git prefers a tag to a branch of its name, so a tag that is fetched one day would pin old content unnoticed. */
  async #blobAt(id: string): Promise<string | Failure> {
    const oid = await this.#snapshot.blobAt(id)
    for (const other of this.#namesakes) if ((await other.blobAt(id)) !== oid) return ambiguous
    return oid
  }

  async #read(id: string, oid: string): Promise<Outcome> {
    const { repository, context } = this
    const blob = await repository.find(oid)
    if ('ok' in blob) return blob
    const refusal = context.admit(blob.size)
    if (refusal) return refusal
    await context.hold(blob.size)
    const bytes = await repository.content(blob)
    const described = { id, revision: oid, mediaType: mediaTypeOf(id) }
    const committed = await digestSource(bytes, described, context)
    const pointer = pointerIn(bytes)
    const reading = pointer ? await readLfsObject(await repository.lfsFolder(), pointer, described, context) : committed
    const needsAttributes = pointer ? reading === notFetched : this.isWritable && mayHaveHadCrlf(bytes)
    if (needsAttributes) this.#undecided.set(id, { blob, committed, isPlain: isPlainText(bytes) })
    return reading
  }
}
