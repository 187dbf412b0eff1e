/** The mutant's version of its file's `text`. Throws if the patch no longer fits. */
export function patched(text, { file, from, to }) {
  const parts = text.split(from)
  if (parts.length === 2) return parts.join(to)
  throw new Error(`${file} holds ${JSON.stringify(from)} ${parts.length - 1} times, not once. Update the mutant.`)
}
