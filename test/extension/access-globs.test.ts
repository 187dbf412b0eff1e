import fc from 'fast-check'
import picomatch from 'picomatch'
import { expect, test } from 'vitest'
import { GlobList } from '../../src/extension/access/glob-list.js'
import { tidy } from '../../src/extension/access/globs.js'
import { linearRegExp } from '../../src/extension/access/linear-regexp.js'
import { parseAccess } from '../../src/extension/access/parse.js'
import { isPlainPath } from '../../src/extension/access/paths.js'
import { patience, runs } from '../validation/settings.js'
import { patient } from './support/reading.js'

const matches = (glob: string, path: string) => new GlobList([glob]).matches(path, patient())

/** How release 0.1.0 matched a glob. */
function released(glob: string) {
  const isExclusion = glob.startsWith('!') && !glob.startsWith('!(')
  const globs = isExclusion ? [tidy(glob.slice(1)), `${tidy(glob.slice(1))}/**`] : [tidy(glob)]
  return picomatch(
    globs.flatMap((text) => [text, text.replace(/(?<!\\)[[\]{}]/g, '\\$&')]),
    { dot: true, nonegate: true, windows: false, posix: true, strictSlashes: true, flags: 's' },
  )
}

const joined = (part: fc.Arbitrary<string>, maxLength: number) =>
  fc.array(part, { minLength: 1, maxLength }).map((parts) => parts.join(''))
const common = fc.constantFrom(...'a b a b / / . * * ** /**/ ? [ab] [!a] [a-c] [[:alpha:]] {a..c}'.split(' '))
const odd = fc.constantFrom(...'[]{}()|,!+@^$"\\-\né😀', '(?<!a)', '(?<=a)', '(?=b)', '\\[', '..')
const { glob: anyGlob } = fc.letrec<{ glob: string; part: string }>((tie) => ({
  glob: joined(tie('part'), 4),
  part: fc.oneof(
    { maxDepth: 2 },
    { arbitrary: common, weight: 10 },
    { arbitrary: odd, weight: 2 },
    fc.array(tie('glob'), { minLength: 1, maxLength: 3 }).map((options) => `{${options.join()}}`),
    {
      arbitrary: fc
        .tuple(fc.constantFrom(...'!?*+@'), fc.array(tie('glob'), { minLength: 1, maxLength: 2 }))
        .map(([kind, options]) => `${kind}(${options.join('|')})`),
      weight: 2,
    },
  ),
}))
const anyPath = fc.oneof(joined(fc.constantFrom(...'aab/.'), 6), joined(fc.constantFrom(...'ab/.c[]{,(|\n-é😀'), 4))

test('a glob matches what it matched in release 0.1.0', patience, async () => {
  const outcomes = { true: 0, false: 0 }
  const property = fc.asyncProperty(
    fc.constantFrom('', '!'),
    anyGlob.filter((body) => body.length < 60),
    fc.array(anyPath, { minLength: 30, maxLength: 30 }),
    async (sign, body, paths) => {
      const glob = sign + body
      fc.pre('globsOf' in parseAccess(Buffer.from(JSON.stringify({ alice: [glob] }))))
      const [list, before] = [new GlobList([glob]), released(glob)]
      const mayExcludeMore = /^!(?!\().*[*+]\(/s.test(glob)
      for (const path of [...paths, body].filter(isPlainPath)) {
        const expected = before(path)
        outcomes[`${expected}`]++
        if (expected || !mayExcludeMore) expect(await list.matches(path, signal), path).toBe(expected)
      }
    },
  )
  const signal = new AbortController().signal
  await fc.assert(property, runs(1500))
  expect(Math.min(outcomes.true, outcomes.false)).toBeGreaterThan(1000)
})

// With backtracking, none of these would end.
test.each([
  ['*-*-*-*-*-*-*-*[m]', '-'.repeat(1000)],
  ['**/a/**/a/**/a/**/a/**/a/**/[b]', `${'a/'.repeat(500)}a`],
  [`${'{a,a}'.repeat(60)}[b]`, 'a'.repeat(61)],
  ['+(a|?a)[b]', 'a'.repeat(1000)],
  ['!(*a*a*a*a*a*a*[b])[c]', 'a'.repeat(1000)],
  [`!${'+('.repeat(40)}a${')'.repeat(40)}[b]`, 'a'.repeat(1000)],
])('a long path is told apart from %s', async (glob, path) => {
  expect(await matches(glob, path)).toBe(false)
})

test.each([
  ['!years/{2019..2021}', 'years/2020/pay', 'years/2022/pay'],
  ['!m{08..11}', 'm09', 'm9'],
  ['!+(x|xx).key', 'xxx.key', 'y.key'],
])('%s excludes %s, but not %s', async (glob, excluded, other) => {
  expect([await matches(glob, excluded), await matches(glob, other)]).toEqual([true, false])
})

test.each(['^a{2}$', '^a{2,}$', '^(?:ab?){1,3}$', 'b$', '^a{0}b', '$^'])(
  'the pattern %s keeps its meaning',
  (source) => {
    const texts = ['', 'a', 'aa', 'aaa', 'aaaa', 'b', 'ab', 'abab', 'ba']
    expect(texts.filter(linearRegExp(source).test)).toEqual(texts.filter((text) => new RegExp(source).test(text)))
  },
)

test('a glob that is too large to match is an outage, not an exclusion that is ignored', async () => {
  await expect(matches('!{1..99999999}', '5')).rejects.toMatchObject({ code: 'provider_unavailable' })
})
