import { expect, test } from 'vitest'
import { openRendering } from '../support/documents.js'
import { openSite } from '../support/site.js'

const textOf = await openRendering({ extract: true })
const latin1 = (text: string) => Buffer.from(text, 'latin1')

test.each([
  ['UTF-8', Buffer.from('# Fees\r\n\r\n <b>€20</b>'), undefined, '# Fees\r\n\r\n <b>€20</b>'],
  ['an empty text', '', undefined, ''],
  ['UTF-8 with a byte order mark', Buffer.from('\ufeff€20'), undefined, '€20'],
  ['UTF-16LE', Buffer.from('\ufeff€20', 'utf16le'), 'text/plain; charset=utf-8', '€20'],
  ['UTF-16BE', Buffer.from('\ufeff€20', 'utf16le').swap16(), undefined, '€20'],
  ['UTF-16 by its media type', Buffer.from('20', 'utf16le'), 'text/plain; charset=utf-16le', '20'],
  ['UTF-32', Buffer.from('fffe0000ac20000000f60100', 'hex'), undefined, '€😀'],
  ['Windows-1252', latin1('\x8020'), 'text/csv; charset="ISO-8859-1"', '€20'],
  [
    'XML',
    latin1('<?xml version="1.0" encoding="latin1"?><a>\xe9</a>'),
    undefined,
    '<?xml version="1.0" encoding="latin1"?><a>é</a>',
  ],
  ['text that its provider has decoded', 'é', 'text/plain; charset=latin1', 'é'],
  ['HTML that its provider has decoded', '<meta charset="latin1">é', 'text/html', 'é\n'],
  ['HTML without a media type', latin1('<!doctype html><meta charset="latin1"><p>\xe9'), undefined, 'é\n'],
  ['HTML that is served as text', '<html><p>a', 'text/plain', '<html><p>a'],
])('%s', async (_, content, mediaType, text) => {
  expect(await textOf(content, mediaType)).toBe(text)
})

test.each([
  ['an encoding that is not declared', latin1('caf\xe9'), 'text/plain', 'another format'],
  ['a picture', latin1('\x89PNG\r\n'), 'image/png', 'another format'],
  ['malformed UTF-16', Buffer.from('\ufeff\ud800a', 'utf16le'), undefined, 'not valid in its declared encoding'],
  ['malformed HTML', latin1('<p>\xff'), 'text/html; charset=utf-8', 'not valid in its declared encoding'],
  ['an empty PDF', Buffer.alloc(0), 'application/pdf', 'damaged'],
  ['a page that scripts fill in', '<div id="app"></div><script>go()</script>', 'text/html', 'has no text'],
])('%s is refused', async (_, content, mediaType, cause) => {
  expect(await textOf(content, mediaType)).toMatch(new RegExp(`^source_unreadable: .*${cause}`))
})

test('the text of a page is fixed', async () => {
  const html = `<!DOCTYPE html><title>Fees</title><script>nonce = 1</script><style>.off { display: none }</style>
    <p>Use <a href="/form?a=1&amp;b=&lt;">the form</a> <del>not</del> <a href="#top">now</a>.<i class="off">Later.</i></p>
    <table><tr><td>Basic</td><td></td><td>50</td></tr></table><ol start="3"><li>Send it.</li></ol>`
  expect(await textOf(html, 'text/html')).toBe(`Fees
Use the form [struck: not] now.[hidden: Later.] [link: the form → /form?a=1&b=<]
Basic | | 50
3. Send it.
`)
})

test.each([{}, { selector: 'main' }])("a site's charset counts, with %j", async (settings) => {
  const { outcomeOf } = await openSite({ extract: true, ...settings })
  const replyIn = (charset: string) => ({
    headers: { 'content-type': `text/plain; charset=${charset}` },
    body: latin1('\xe9'),
  })
  expect([await outcomeOf(replyIn('latin1')), await outcomeOf(replyIn('windows-1251'))]).toEqual(['é', 'й'])
})

test("a selector's text and revision stay as they are", async () => {
  const body = '<main><p>%PDF-1.7</p><ul><li>a</li></ul></main>'
  const [plain, extracting] = [
    await openSite({ selector: 'main' }),
    await openSite({ selector: 'main', extract: true }),
  ]
  const { content } = await plain.readingOf({ body })
  expect(content.revision).not.toBe(content.sourceHash)
  expect((await extracting.readingOf({ body })).content).toEqual(content)
})
