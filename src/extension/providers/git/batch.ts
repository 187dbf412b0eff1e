import { failure, outcomes, type Work } from '../../origin.js'
import type { Content, Failure, Reading } from '../../reader.js'
import { pacedReadingOf } from '../../reading/content.js'
import { mediaTypeOf } from '../files/read-file.js'
import { attributesOf } from './attributes.js'
import { notFetched, pointerIn, readLfsObject } from './lfs.js'
import { convertsCrlf, hashWithCrlf, mayHaveHadCrlf } from './line-ends.js'
import type { Repository } from './repository.js'
import { Snapshot } from './snapshot.js'

const ambiguous = failure(
  'provider_unavailable',
  'The provider\'s "ref" names more than one tag or branch, and they differ in this file. Write the name in full.',
)

/** The readings of one request. */
export class Batch {
  readonly #readings = new Map<string, Reading>()
  /** Blobs whose reading depends on their attributes, which are looked up for all at once. */
  readonly #undecided = new Map<string, Content>()
  readonly #snapshot: Snapshot
  readonly #namesakes: Snapshot[]

  constructor(
    private readonly repository: Repository,
    [tip, ...otherTips]: [string, ...string[]],
    private readonly isWritable: boolean,
    private readonly work: Work,
  ) {
    this.#snapshot = new Snapshot(repository, tip, work)
    this.#namesakes = otherTips.map((other) => new Snapshot(repository, other, work))
  }

  /** The actor's right to `id` must have been checked. */
  async add(id: string, content: boolean): Promise<void> {
    const oid = await this.#blobAt(id)
    this.#readings.set(id, typeof oid !== 'string' ? oid : content ? await this.#read(id, oid) : outcomes.ok)
  }

  async finish(): Promise<Map<string, Reading>> {
    const { repository, work } = this
    const all = await attributesOf(repository.git, [...this.#undecided.keys()], this.#snapshot.attributeFiles)
    for (const [id, content] of this.#undecided) {
      const attributes = all.get(id)
      if (!attributes) continue
      if (this.#readings.get(id) === notFetched) {
        // A file that only looks like a pointer, such as a test's fixture, is its own text.
        if (attributes.filter !== 'lfs') this.#readings.set(id, { ok: true, content })
      } else if (convertsCrlf(attributes, (await repository.settings()).autocrlf, content.bytes)) {
        const writtenHash = await hashWithCrlf(content.bytes, work.signal)
        this.#readings.set(id, { ok: true, content: { ...content, writtenHash } })
      }
    }
    return this.#readings
  }

  /** git prefers a tag to a branch of its name, so a tag that is fetched one day would pin old content unnoticed. */
  async #blobAt(id: string): Promise<string | Failure> {
    const oid = await this.#snapshot.blobAt(id)
    for (const other of this.#namesakes) if ((await other.blobAt(id)) !== oid) return ambiguous
    return oid
  }

  async #read(id: string, oid: string): Promise<Reading> {
    const { repository, work } = this
    const blob = await repository.find(oid)
    if ('ok' in blob) return blob
    const refusal = work.admit(blob.size)
    if (refusal) return refusal
    await work.hold(blob.size)
    const bytes = await repository.content(blob)
    const described = { revision: oid, mediaType: mediaTypeOf(id) }
    const committed = await pacedReadingOf(bytes, described, work)
    const pointer = pointerIn(bytes)
    const reading = pointer ? await readLfsObject(await repository.lfsFolder(), pointer, described, work) : committed
    const needsAttributes = pointer ? reading === notFetched : this.isWritable && mayHaveHadCrlf(bytes)
    if (needsAttributes && committed.ok && committed.content) this.#undecided.set(id, committed.content)
    return reading
  }
}
