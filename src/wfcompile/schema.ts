import { isPair, isScalar, visit } from 'yaml'
import { z } from 'zod'
import type { YamlFile } from '../userfile/yaml.js'
import type { Mistake } from './errors.js'
import { NAME } from './template.js'

const MAX_ENTRIES = 1000

const listOf = <Entry extends z.ZodType>(entry: Entry) => z.array(entry).max(MAX_ENTRIES, 'has over 1,000 entries')
const name = z.string().regex(new RegExp(`^${NAME}$`, 'u'), 'must be 1 to 100 letters, digits, _ or -')
const text = z.string().regex(/\S/, 'must not be empty')

const provider = z.string().regex(/^[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}$/, 'must be the name of a provider')

const source = z
  .strictObject({
    provider,
    id: text,
    quote: text.optional(),
    range: z
      .strictObject({ start: z.int().min(0), end: z.int() })
      .refine(({ start, end }) => start < end, 'must end after its start')
      .optional(),
  })
  .refine(({ quote, range }) => !quote || !range, 'takes quote or range, not both')

const common = { id: name, needs: listOf(name).nullish(), saveAs: name.optional() }
const modelInput = { ...common, prompt: text, sources: listOf(source).nullish() }

const step = z.discriminatedUnion(
  'kind',
  [
    z.strictObject({
      ...modelInput,
      kind: z.literal('prompt'),
      onChange: z.enum(['deny', 'reread'], 'must be deny or reread').default('deny'),
      maxRereadBytes: z.int().min(0, 'must not be negative').optional(),
    }),
    z.strictObject({ ...modelInput, kind: z.literal('judge'), pass: text.default('PASS') }),
    z.strictObject({ ...common, kind: z.literal('approval'), show: z.string().default('') }),
    z.strictObject({
      ...common,
      kind: z.literal('tool'),
      command: listOf(z.string()).refine(([program]) => program, 'must start with a program'),
      stdin: z.string().default(''),
      repeatable: z.boolean().default(false),
      mutates: listOf(z.strictObject({ provider, id: text.optional() })).nullish(),
    }),
  ],
  { error: (issue) => (issue.code === 'invalid_union' ? 'must be prompt, judge, approval or tool' : undefined) },
)

const file = z.strictObject({ steps: listOf(step).min(1, 'must hold a step') })

export type WrittenStep = z.output<typeof step>

const NON_TEXT_FIELDS = new Set<unknown>(['repeatable', 'start', 'end', 'maxRereadBytes'])

/** `[sleep, 1.0]`, `id: 007` and `pass: true` mean the text as it was typed. */
function keepScalarsAsText({ document }: YamlFile): void {
  visit(document, {
    Scalar(_key, node, path) {
      const parent = path.at(-1)
      if (isPair(parent) && isScalar(parent.key) && NON_TEXT_FIELDS.has(parent.key.value)) return
      if (typeof node.value === 'number' || typeof node.value === 'boolean') node.value = node.source
    },
  })
}

const EXPECTED: Record<string, string> = {
  string: 'text, in quotes if it starts with { or [',
  array: 'a list, such as [a, b]',
  object: 'a mapping of fields',
  boolean: 'true or false',
}

function describeIssue(issue: z.core.$ZodIssue): string {
  if (issue.code !== 'invalid_type') return issue.message
  if (issue.input === null) return 'has no value'
  return issue.input === undefined ? 'is required' : `must be ${EXPECTED[issue.expected] ?? 'a whole number'}`
}

const pathText = (path: PropertyKey[]): string =>
  path.map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index ? '.' : ''}${String(key)}`)).join('')

/** The steps as they were written, or what is wrong with their shape. */
export function readSteps(yaml: YamlFile): { steps: WrittenStep[]; mistakes: Mistake[] } {
  keepScalarsAsText(yaml)
  const result = file.safeParse(yaml.document.toJS() ?? {}, { reportInput: true })
  const at = (path: PropertyKey[], message: string) => ({
    ...yaml.positionOf(path),
    message: `${pathText(path) || 'The file'} ${message}.`,
  })
  const mistakes = (result.error?.issues ?? []).flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => at([...issue.path, key], 'is not a known field here'))
      : at(issue.path, describeIssue(issue)),
  )
  return { steps: result.data?.steps ?? [], mistakes }
}
