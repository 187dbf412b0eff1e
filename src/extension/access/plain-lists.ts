// A quick reader for the forms in which programs write access files. The full parser needs seconds for a large one.
// Whatever it is not sure of, it leaves to that parser by returning `undefined`.

const QUOTED = String.raw`"[^"\\\p{C}]*"|'[^'\p{C}]*'`
const REST_OF_WORD = String.raw`[\p{L}\p{N}_.@+*/-]*`
/** Unquoted text that starts with a letter is no number. */
const GLOB = String.raw`(?:${QUOTED}|(?!(?:true|false|null)\b)\p{L}${REST_OF_WORD})`
const ACTOR = String.raw`${QUOTED}|[\p{L}\p{N}]${REST_OF_WORD}`
const LINE_END = '(?: +#.*| *)$'
const VALUE = String.raw`\*([\w-]+)|(${GLOB})|(\[ *(?:${GLOB}(?: *, *${GLOB})* *)?\])`

const ACTOR_LINE = new RegExp(String.raw`^(${ACTOR}):(?: +&([\w-]+))?(?: +(?:${VALUE}))?${LINE_END}`, 'iu')
const GLOB_LINE = new RegExp(`^( *)- +(${GLOB})${LINE_END}`, 'iu')
const GLOBS = new RegExp(GLOB, 'giu')
/** YAML allows a key of up to 1,024 characters. */
const MAX_ACTOR_LENGTH = 1000

const unquote = (text: string): string => (/^["']/.test(text) ? text.slice(1, -1) : text)

function readYamlLists(text: string): Map<string, unknown> | undefined {
  const lists = new Map<string, string[]>()
  const anchors = new Map<string, string[]>()
  let open: { globs: string[]; indent?: string } | undefined
  for (const line of text.replace(/^---\n/, '').split('\n')) {
    if (/^ *(#.*)?$/.test(line)) continue
    const [, indent = '', glob] = GLOB_LINE.exec(line) ?? []
    if (glob && open) {
      open.indent ??= indent
      if (open.indent !== indent) return undefined
      open.globs.push(unquote(glob))
      continue
    }
    const [, actor, anchor, alias, single, list] = ACTOR_LINE.exec(line) ?? []
    if (!actor || actor.length > MAX_ACTOR_LENGTH || lists.has(unquote(actor)) || (anchor && alias)) return undefined
    const globs = alias ? anchors.get(alias) : ((single ?? list)?.match(GLOBS) ?? []).map(unquote)
    if (!globs) return undefined
    if (anchor) anchors.set(anchor, globs)
    lists.set(unquote(actor), globs)
    open = (alias ?? single ?? list) ? undefined : { globs }
  }
  return lists.size > 0 ? lists : undefined
}

function readJsonLists(text: string): Map<string, unknown> | undefined {
  const entries = Object.entries(JSON.parse(text))
  const values = entries.flat(2)
  // JSON.parse drops all but the last of a repeated key, and with it some of the text's strings.
  const quoteCount = text.replace(/\\.|[^"\\]+/g, '').length
  return values.every((value) => typeof value === 'string') && quoteCount === values.length * 2
    ? new Map(entries)
    : undefined
}

export function readPlainLists(text: string): Map<string, unknown> | undefined {
  try {
    return text.startsWith('{') ? readJsonLists(text) : readYamlLists(text)
  } catch {
    return undefined
  }
}
