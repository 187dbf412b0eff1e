import { posix } from 'node:path'
import { crc32 } from 'node:zlib'
import { type Entry, fromBufferPromise } from 'yauzl'
import { damaged, encrypted, MAX_UNPACKED_BYTES, unpacksTooLarge } from '../task.js'
import { type Element, parseXml } from './xml.js'

/** Pictures and other media are never unpacked. */
const MARKUP = /\.(xml|rels)$|^mimetype$/

/** The markup of a ZIP file, by the names of its parts. Their case does not count. */
export class Archive {
  private constructor(private readonly parts: Map<string, Buffer>) {}

  static async open(bytes: Buffer): Promise<Archive> {
    // It fails as soon as an entry unpacks to more than its declared size.
    const zip = await fromBufferPromise(bytes, { validateEntrySizes: true })
    const entries: Entry[] = []
    for await (const entry of zip.eachEntry()) if (MARKUP.test(entry.fileName.toLowerCase())) entries.push(entry)
    if (entries.some((entry) => entry.isEncrypted())) throw encrypted()
    if (entries.reduce((sum, entry) => sum + entry.uncompressedSize, 0) > MAX_UNPACKED_BYTES) throw unpacksTooLarge()
    const parts = new Map<string, Buffer>()
    for (const entry of entries) {
      const name = entry.fileName.toLowerCase()
      const part = Buffer.concat(await (await zip.openReadStreamPromise(entry)).toArray())
      // Of two parts with one name, another reader may show the other.
      if (parts.has(name) || crc32(part) !== entry.crc32) throw damaged()
      parts.set(name, part)
    }
    return new Archive(parts)
  }

  bytes(name: string): Buffer | undefined {
    return this.parts.get(name.toLowerCase())
  }

  /** `undefined` if there is no such part. */
  xml(name: string, take?: (element: Element) => boolean): Element | undefined {
    const bytes = this.bytes(name)
    return bytes && parseXml(bytes, take)
  }
}

/** A part of an Office Open XML package, and the way to those that it refers to. */
export class Part {
  readonly #relationships: Map<string | undefined, Element['attrs']>
  readonly #related = new Map<string, Part>()
  #root: Element | undefined

  /** The name of the package itself is empty. */
  constructor(
    private readonly archive: Archive,
    readonly name = '',
  ) {
    const list = archive.xml(posix.join(posix.dirname(name), '_rels', `${posix.basename(name)}.rels`))
    this.#relationships = new Map(list?.children().map(({ attrs }) => [attrs.Id, attrs]))
  }

  get root(): Element {
    this.#root ??= this.parse()
    return this.#root
  }

  parse(take?: (element: Element) => boolean): Element {
    const root = this.archive.xml(this.name, take)
    if (!root) throw damaged()
    return root
  }

  targetOf(id: string | undefined): string | undefined {
    return id ? this.#relationships.get(id)?.Target : undefined
  }

  byId(id: string | undefined): Part {
    const target = this.targetOf(id)
    if (!target) throw damaged()
    const path = posix.resolve('/', posix.dirname(this.name), target).slice(1)
    const name = this.archive.bytes(path) ? path : decodeURIComponent(path)
    const part = this.#related.get(name) ?? new Part(this.archive, name)
    this.#related.set(name, part)
    return part
  }

  /** `type` is the last word of a relationship's type. */
  byType(type: string): Part[] {
    const fitting = [...this.#relationships.values()].filter(({ Type }) => Type?.endsWith(`/${type}`))
    return fitting.map(({ Id }) => this.byId(Id))
  }
}
