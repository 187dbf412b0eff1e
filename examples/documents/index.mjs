// Your own chunker and index. A vector store goes in the same place: it keeps each chunk's id, text and sourceHash.
const wordsOf = (text) => new Set(text.toLowerCase().match(/\p{L}{4,}/gu))

export class Index {
  #chunks = []

  /** `item` is a whole document as the gateway gave it. */
  put({ provider, id, text, sourceHash }) {
    const quotes = text.split('\n').filter((line) => line.trim() && !line.startsWith('#'))
    this.#chunks = this.#chunks.filter((chunk) => chunk.id !== id)
    this.#chunks.push(...quotes.map((quote) => ({ provider, id, quote, sourceHash })))
  }

  /** It knows nothing of rights, and may lag behind the files. */
  search(question, limit = 1) {
    const asked = wordsOf(question)
    const score = ({ quote }) => [...wordsOf(quote)].filter((word) => asked.has(word)).length
    return this.#chunks.toSorted((a, b) => score(b) - score(a)).slice(0, limit)
  }
}
