import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { excerptOf, parsePage } from '../../src/extension/providers/web/page/excerpt.js'
import { createGateway } from '../../src/index.js'
import { sha256 } from '../../src/protocol/digest.js'
import { runs } from '../validation/settings.js'
import { listen } from './support/reading.js'
import { openSite } from './support/site.js'

const excerpt = (html: string, selector = 'main'): any => excerptOf(Buffer.from(html), 'text/html', selector)
const inMain = (html: string) => excerpt(`<main>${html}</main>`)

test.each([
  ['Pay <del>now</del><ins>later</ins>', 'Pay [struck: now]later'],
  ['<S>a <b>b</b> </S>c <strike>d</strike>', '[struck: a b] c [struck: d]'],
  ['<del><p>a</p><p>b</p></del>', '[struck: a]\n[struck: b]'],
  ['<p style="TEXT-DECORATION-LINE:/**/ underline line-through !important">a</p>', '[struck: a]'],
  ['<p hidden>a</p><p style="displ\\61y: none">b</p><template>c</template>', '[hidden: a]\n[hidden: b]\n[hidden: c]'],
  ['<p style="opacity:0.0">a</p><p style="font-size:0px">b</p>', '[hidden: a]\n[hidden: b]'],
  ['<p style="position:absolute;left:-9999px">a</p><dialog>b</dialog>', '[hidden: a]\n[hidden: b]'],
  ['<p style="visibility:hidden">a <b style="visibility:visible">b</b></p>', '[hidden: a] b'],
  ['10<sup>3</sup> H<sub>2</sub>O 2<i style="vertical-align:super">8</i>', '10[sup: 3] H[sub: 2]O 2[sup: 8]'],
  ['<math><mfrac><mn>1</mn> <mn>23</mn></mfrac></math>', '[mfrac: 1, 23]'],
  ['<bdo dir="rtl">12</bdo>', '[reversed: 12]'],
  ['<table><tr><th>a</th><th>b</th></tr><tr><td></td><td><p>c</p></td></tr></table>', 'a | b\n| c'],
  ['<table><tr><td>a<td><td><tr><td colspan=2>b<td>c</table>d', 'a | |\n[colspan: 2] b | c\nd'],
  ['<div role="row"><div role="cell"></div><div role="cell">b</div></div>', '| b'],
  ['<table><tr><td>a<td><img alt="no"></table>', 'a | [image: no]'],
  ['<p><img alt="Only a picture"></p>', '[image: Only a picture]'],
  ['<ol start="3"><li>a<li value="9"><p>b</p><p>c</p><li></li><li>d</ol>', '3. a\n9. b\n  c\n11. d'],
  ['<ol reversed type="I"><li>a<li>b</ol><ul style="list-style:lower-alpha"><li>c</ul>', 'II. a\nI. b\na. c'],
  ['<ul><li>a<ul><li>b<ul><li>c</ul></ul><li><s>d</s></ul>', 'a\n- b\n  - c\n[struck: d]'],
  ['<input type="radio">a <input type="RADIO" checked>b', 'a [checked] b'],
  ['Limit <input value="30"><progress value="1" max="4"></progress>', 'Limit [value: 30] [value: 1 of 4]'],
  ['<select><option>a</option> <option selected>b</option></select>', 'a [selected: b]'],
  ['Plan <img alt="not\n included"><svg aria-label="yes"></svg>', 'Plan [image: not included] [image: yes]'],
  ['<pre>\nif a:\n  <s>b</s>\n\nc\n</pre>', 'if a:\n  [struck: b]\n\nc'],
  ['<style>/* } */ .c1, main>.c2{color:red;text-decoration:line-through}</style><p class=c2>a</p>', '[struck: a]'],
  ['<style>#b{display:block}.t{display:none}</style><p class=t>a<p class=t id=b>b', '[hidden: a]\nb'],
  ['<style>@layer x{p{display:none!important}}</style><p style="display:block">a</p>', '[hidden: a]'],
  ['<style>.md\\:x:not(.y,:is(.z)){display:none}</style><p class="md:x">a</p>', '[hidden: a]'],
  ['<p class="line-through">a</p><p class="d-none">b</p>', '[struck: a]\n[hidden: b]'],
])('%s is marked', (html, text) => {
  expect(inMain(html).text).toBe(text)
})

test.each([
  ['<main hidden>a</main>', 'main', '[hidden: a]'],
  ['<del><div><p id="r">a</p></div></del>', '#r', '[struck: a]'],
  ['<body style="display:none"><p>a</p><p><s>b</s></p>', 'p', '[hidden: a]\n[hidden: [struck: b]]'],
  ['<ol start="4"><li>a<li id="r">b</ol>', '#r', '5. b'],
  ['<pre><code>a\n  <s>b</s></code></pre>', 'code', 'a\n  [struck: b]'],
])('the match and its ancestors count in %s', (html, selector, text) => {
  expect(excerpt(html, selector).text).toBe(text)
})

test.each([
  ['<s>a</s>', '[struck: a]'],
  ['<ol start="2"><li>a</ol>', '2. a'],
  ['<table><tr><td>a | b<td>c<td></table>', '<table><tr><td>a<td>b | c<td></table>'],
])('%s and %s have one text and two revisions', (one, other) => {
  expect(inMain(one).text).toBe(inMain(other).text)
  expect(inMain(one).revision).not.toBe(inMain(other).revision)
})

test.each([
  '<h2>a</h2><p><b>b</b> <em>c</em> <a href="/d">d</a> 🏿</p><blockquote>g</blockquote>',
  '<p>the 1<sup>st</sup> of Acme<sup>®</sup><a hidden>¶</a></p>',
  'a<img src="x" alt=""><input type="checkbox"><input type="hidden" value="1"><input type="submit" value="Go">',
  'a<div hidden><input value="token"></div><s> </s>',
  '<p style="color:red;text-decoration:underline;opacity:0.5;display:none;display:block">a</p>',
  '<style>@media print{p{display:none}} p::after{display:none} p:hover{display:none} p[{</style><p>a</p>',
  '<style>p{display:none}@media (min-width:40em){p{display:block}}</style><p>a</p>',
  '<p class="hidden md:block">a</p><div hidden id="S:1">b</div>',
])('%s keeps the text and revision of 0.1.0', (html) => {
  expect(inMain(html)).toEqual({ text: parsePage(`<main>${html}</main>`).structuredText })
})

/** Pairs of ordinary pages with the same words. */
const layouts = [
  ['<ul><li>a<li>b</ul>', '<ul><li>a<ul><li>b</ul></ul>'],
  ['<ul><li>a<li>b</ul>', '<ol><li>a<li>b</ol>'],
  ['<ol><li>a<li>b</ol>', '<ol type="a"><li>a<li>b</ol>'],
  ['<table><tr><td>a<tr><td>b</table>', '<table><tr><td>a<td>b</table>'],
  ['<table><tr><th></th><th>1</th><th>23</th></table>', '<table><tr><th></th><th>12</th><th>3</th></table>'],
  ['<pre>if a:\n  b\n  c</pre>', '<pre>if a:\n  b\n    c</pre>'],
  ['<p>a</p><img alt="Open"><p>b</p>', '<p>a</p><img alt="Closed"><p>b</p>'],
]

test.each(layouts)('%s and %s have the text of 0.1.0, and differ in their revisions', (one, other) => {
  const text = parsePage(`<main>${one}</main>`).structuredText
  for (const html of [one, other]) expect(inMain(html)).toMatchObject({ text, isOrdinary: true })
  expect(new Set([inMain(one).revision, inMain(other).revision, sha256(text), undefined]).size).toBe(4)
})

test('a gate passes what 0.1.0 recorded of an ordinary page, and denies a new layout of what is recorded now', async () => {
  let body = '<main><ol><li>Refunds<li>Abroad</ol>'
  const { url } = await listen((_, response) => void response.writeHead(200, { 'content-type': 'text/html' }).end(body))
  const gateway = await createGateway({
    database: ':memory:',
    providers: { site: { type: 'web', url, selector: 'main' } },
  })
  onTestFinished(() => gateway.close())
  const run = await gateway.client().run({ actor: 'alice' })
  const source = { provider: 'site', id: 'terms' }
  const hash = sha256('Refunds\nAbroad')
  const included = [{ ...source, revision: hash, sourceHash: hash, inputSha256: hash }]
  const old = await run.step('old', { uses: [] }, (step) => step.call({ prompt: 'p', included }, () => 'answer'))
  const current = await run.step('current', { uses: [] }, async (step) => (await step.read(source)).text)
  expect((await run.filter([old, current])).fresh).toEqual([old, current])
  body = '<main><ol><li>Refunds<ol><li>Abroad</ol></ol>'
  expect((await run.filter([current])).fresh).toEqual([])
  body = '<main><ol start="7"><li>Refunds<li>Abroad</ol>'
  expect((await run.filter([old, current])).fresh).toEqual([])
})

test('any page of plain markup keeps the text of 0.1.0, and its revision passes', () => {
  const tags = 'p P div Div h1 b i em u a span code br hr li section dl dt dd summary ins script'.split(' ')
  const texts = ['a', 'b c', ' ', '\n', '\t', '  ', '\r\n', '&nbsp;', '&#160;', '&#32;', '&amp;', '\u00a0', '<!--x-->']
  const piece = fc.constantFrom(...tags.flatMap((tag) => [`<${tag}>`, `</${tag}>`]), ...texts, ...texts, ...texts)
  const property = fc.property(fc.array(piece, { maxLength: 40, size: 'max' }), (pieces) => {
    const html = `<p>z</p><main>${pieces.join('')}</main>`
    // 0.1.0 took the parser's own `structuredText`.
    const old = parsePage(html).querySelector('main')!.structuredText
    expect(excerpt(html)).toMatchObject(old.trim() ? { text: old } : { code: 'source_unreadable' })
    const { revision, isOrdinary } = excerpt(html)
    expect(revision === undefined || (isOrdinary && html.includes('<li>'))).toBe(true)
  })
  fc.assert(property, runs(1000))
})

test.each([
  '',
  ' &nbsp;\u200b',
  '<script>fill()</script>',
  '<img src="a">',
  '<ol><li></ol><table><tr><td><td></table>',
])('a match of %j has no text', (html) => {
  expect(inMain(html)).toMatchObject({ code: 'source_unreadable', detail: expect.stringContaining('no text') })
})

test('tags that are never closed do not overflow the stack', () => {
  expect(inMain(`${'<font><s>'.repeat(10_000)}a`).text).toMatch(/^(\[struck: )+a\]+$/)
})

const latin1 = (text: string) => Buffer.from(text, 'latin1')
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le')

test.each([
  ...['windows-1252', 'ISO-8859-1', '"latin1"', 'us-ascii', 'made-up', 'iso-2022-kr'].map(
    (label) => [label, label, latin1('<main>\x80\x93'), '€“'] as const,
  ),
  ['a meta', '', latin1('<meta charset="iso-8859-15"><main>\xa4'), '€'],
  ['a meta after an unknown label', 'made-up', latin1('<meta charset="koi8-r"><main>\xc4'), 'д'],
  ['a late meta', '', latin1(`${' '.repeat(2000)}<meta charset="shift_jis"><main>\x89\x7e`), '円'],
  ['the header before a meta', 'koi8-r', latin1('<meta charset="utf-8"><main>\xc4'), 'д'],
  ['a meta that claims UTF-16', '', Buffer.from('<meta charset="utf-16"><main>€'), '€'],
  ['a comment or script', '', Buffer.from('<!--<meta charset=gbk>--><script charset=gbk></script><main>€'), '€'],
  ['a byte order mark before the header', 'latin1', Buffer.from('\ufeff<main>€'), '€'],
  ['UTF-16LE', '', utf16('<main>€'), '€'],
  ['UTF-16BE', 'utf-8', utf16('<main>€').swap16(), '€'],
])('the encoding is found: %s', (_, label, bytes, text) => {
  expect(excerptOf(bytes, label ? `text/html; charset=${label}` : 'text/html', 'main')).toEqual({ text })
})

test('bytes that the declared encoding lacks are told apart, but only within the match', () => {
  const read = (html: string): any => excerptOf(latin1(html), 'text/html; charset=utf-8', 'main')
  expect(read('<main>\xa35</main>').revision).not.toBe(read('<main>\x805</main>').revision)
  expect(read('<main>\xa35</main>10:00')).toEqual(read('<main>\xa35</main>10:01'))
  expect(read('<main>5</main>\xa3')).toEqual({ text: '5' })
})

test('a reading has the revision of its marks, or else the hash of its text', async () => {
  const { readingOf } = await openSite({ selector: 'main' })
  const [typed, marked] = [await readingOf({ body: '<main>[sup: 2]' }), await readingOf({ body: '<main><sup>2' })]
  expect(typed.content).toMatchObject({ sourceHash: marked.content.sourceHash, revision: sha256('[sup: 2]') })
  expect(marked.content.revision).not.toBe(typed.content.revision)
})

test('a selector refuses JSON and XML unless they are listed, and reads other files whole', async () => {
  const { readingOf, outcomeOf } = await openSite({ selector: 'main', readWhole: ['Application/LD+JSON'] })
  const as = (type: string) => ({ headers: { 'content-type': type }, body: '<main>a</main>' })
  for (const type of ['application/json; profile=html', 'application/vnd.github.html+json', 'application/atom+xml'])
    expect(await readingOf(as(type))).toMatchObject({
      code: 'source_unreadable',
      detail: expect.stringMatching(/selector needs HTML.*(JSON|XML).*readWhole/),
    })
  for (const type of ['application/ld+json', 'application/pdf', 'text/plain', 'image/svg+xml'])
    expect(await outcomeOf(as(type))).toBe('<main>a</main>')
  expect(await outcomeOf(as('application/xhtml+xml'))).toBe('a')
})

test.each(['main[', 'main:nope', 'p::before', 'a,,b', '//main'])(
  'the selector %s is refused for good',
  async (selector) => {
    const { readingOf } = await openSite({ selector })
    expect(await readingOf({})).toMatchObject({
      code: 'provider_unsupported',
      detail: expect.stringContaining('valid CSS'),
    })
  },
)
