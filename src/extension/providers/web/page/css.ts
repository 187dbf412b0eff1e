export interface Declaration {
  property: string
  value: string
  isImportant: boolean
}

export interface Rule {
  selector: string
  declarations: Declaration[]
}

const STRING = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/.source
const STRING_OR_COMMENT = new RegExp(`(${STRING})|/\\*[^]*?(?:\\*/|$)`, 'g')
const STRING_OR_PUNCTUATION = new RegExp(`${STRING}|\\\\.|[{};]`, 'g')

const withoutComments = (css: string): string => css.replace(STRING_OR_COMMENT, '$1')

export const unescapeCss = (text: string): string =>
  text.replace(
    /\\(?:([\da-f]{1,6})\s?|(.))/gi,
    (_, hex, plain) => plain ?? String.fromCharCode(Number.parseInt(hex, 16)),
  )

export function parseDeclarations(css: string): Declaration[] {
  return withoutComments(css)
    .split(';')
    .flatMap((text) => {
      const [name = '', ...rest] = unescapeCss(text).toLowerCase().split(':')
      const [value = '', priority] = rest.join(':').split('!')
      // The shorthands count as the one longhand that matters here.
      const property = name.trim().replace(/^(text-decoration)-line$|^(list-style)-type$/, '$1$2')
      return value.trim() ? [{ property, value: value.trim(), isImportant: priority?.trim() === 'important' }] : []
    })
}

/** A page is judged as it looks on a wide screen. */
export const holdsOnWideScreen = (media: string): boolean =>
  media.split(',').some((query) => /^(\s|only|screen|all|and|\(\s*(min-width\s*:|width\s*>)[^)]*\))*$/i.test(query))

const holds = (prelude: string): boolean =>
  /^@(layer|supports(?!\s+not))\b/i.test(prelude) || (/^@media\b/i.test(prelude) && holdsOnWideScreen(prelude.slice(6)))

/** The rules that apply, in their order, one for each selector of a list. */
export function parseRules(sheet: string): Rule[] {
  const css = withoutComments(sheet)
  const rules: Rule[] = []
  const blocks: { holdsRules: boolean; declarations?: Declaration[] }[] = []
  let start = 0
  for (const { 0: token, index } of css.matchAll(STRING_OR_PUNCTUATION)) {
    if (token.length > 1) continue
    const text = css.slice(start, index).replace('<!--', '').trim()
    const { holdsRules, declarations } = blocks.at(-1) ?? { holdsRules: true }
    start = index + 1
    if (token !== '{') {
      declarations?.push(...parseDeclarations(text))
      if (token === '}') blocks.pop()
    } else if (holdsRules && !text.startsWith('@')) {
      const block = { holdsRules: false, declarations: [] }
      blocks.push(block)
      for (const selector of text.split(/,(?!(?:[^()]|\([^()]*\))*\))/))
        rules.push({ selector: selector.trim(), declarations: block.declarations })
    } else blocks.push({ holdsRules: holdsRules && holds(text) })
  }
  return rules
}
