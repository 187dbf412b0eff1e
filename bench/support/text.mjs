const LINE = 'Refunds are given within thirty days of delivery, to the card that paid.\n'
const texts = new Map()

/** The text of the source `NAME:BYTES:DELAY_MS`. */
export function textOf(id) {
  const bytes = Number(id.split(':')[1])
  if (!texts.has(bytes)) texts.set(bytes, LINE.repeat(Math.ceil(bytes / LINE.length)).slice(0, bytes))
  return texts.get(bytes)
}
