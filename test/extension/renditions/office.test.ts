// Another text for the same bytes would deny every stored output. A text here may change only if it hid a change.
import { zipSync } from 'fflate'
import { expect, test } from 'vitest'
import { type Edits, edited, fixture, openRendering } from '../support/documents.js'

const textOf = await openRendering({ extract: true })

const POLICY = `[header: Draft, not in force]
Refund policy
A refund is [struck: not] paid within thirty days.[^] [footnote: Except on sale items.]
Postage is [deleted: never][inserted: always] returned.
The fee is €20 for 10[sup: 2] items. [comment: Legal has not agreed.]
Use the form to ask. [hidden: Staff may waive it.] [link: the form → https://example.com/form]
3. Pack the item.
  a) Add the receipt.
4. Send it.
| Plan | Fee | Limit |
| Basic |  | 50 |
|  | 5 |  |
Zahlung in Köln.
[text box: Ask before you promise.]
המחיר הוא 20 שקלים
[footer: Page [page]]
`

test.each(['policy.docx', 'saved-again.docx', 'policy.odt'])('the text of %s is fixed', async (name) => {
  expect(await textOf(fixture(name))).toBe(POLICY)
})

test('the text of prices.xlsx is fixed', async () => {
  expect(await textOf(fixture('prices.xlsx'))).toBe(`[sheet: Prices]
| Item | Price | Tax | From |
| Desk [comment: Oak only.] | 1,200.50 EUR | 20% [value: 0.195] | 2026-03-01 |
| [struck: Lamp] |  | 7% |
| [hidden: Stool] | [hidden: 15.00 EUR] |
[empty rows: 1]
| Sum [struck: with] tax | 1,215.50 EUR [formula: SUM(B2:B4)] |
| Terms [colspan: 2] [link: https://example.com/terms] |
[header: &A]
[footer: Page &P]

[hidden: [sheet: Costs]]
[hidden: | Margin | 0.4 |]
[hidden: [header: &A]]
[hidden: [footer: Page &P]]
`)
})

test('the text of launch.pptx is fixed', async () => {
  expect(await textOf(fixture('launch.pptx'))).toBe(`[slide 1]
We launch in [struck: May] June.
See the plan. [link: the plan → https://example.com/plan]
1. Build
2. Ship
[speaker notes: Do not name a day.]

[slide 2]
| Region | Q1 | Q2 |
| North |  | 7 |

[slide 3]
[hidden: Fallback: July.]
`)
})

const run = (text: string, properties = '') =>
  `<w:r><w:rPr>${properties}</w:rPr><w:t xml:space="preserve">${text}</w:t></w:r>`
const field = (type: string, inner = '') => `<w:r><w:fldChar w:fldCharType="${type}">${inner}</w:fldChar></w:r>`
const instruction = (text: string) =>
  `${field('begin')}<w:r><w:instrText>${text}</w:instrText></w:r>${field('separate')}`
const cell = (text: string, properties = '') => `<w:tc><w:tcPr>${properties}</w:tcPr><w:p>${run(text)}</w:p></w:tc>`
const STRUCK_STYLES = `<w:style w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>
  <w:style w:styleId="Older"><w:basedOn w:val="Old"/></w:style>`
const MATH = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
const CHART = `<chartSpace><chart><title><p><r><t>Sales</t></r></p></title><ser><tx><v>North</v></tx>
  <val><pt idx="0"><v>5</v></pt><pt idx="2"><v>7.1000000000000005</v></pt></val></ser></chart></chartSpace>`
const relate = (type: string, target: string): [string, string] => [
  '</Relationships>',
  `<Relationship Id="new" Type="http://example.com/${type}" Target="${target}"/>$&`,
]

test.each([
  ['runs that split a word', `<w:p>${run('a ', '<w:strike/>')}${run('b', '<w:strike/><w:b/>')}</w:p>`, '[struck: a b]'],
  [
    'a line break in struck words',
    '<w:p><w:r><w:rPr><w:dstrike/></w:rPr><w:t>a</w:t><w:br/><w:t>b</w:t></w:r></w:p>',
    '[struck: a]\n[struck: b]',
  ],
  [
    'an inherited style',
    `<w:p><w:pPr><w:pStyle w:val="Older"/></w:pPr>${run('a ')}${run('b', '<w:strike w:val="0"/>')}</w:p>`,
    '[struck: a] b',
  ],
  [
    'two styles that cancel',
    `<w:p><w:pPr><w:pStyle w:val="Old"/></w:pPr>${run('a', '<w:rStyle w:val="Old"/>')}</w:p>`,
    'a',
  ],
  ['a former format', `<w:p>${run('a', '<w:rPrChange><w:rPr><w:strike/></w:rPr></w:rPrChange>')}</w:p>`, 'a'],
  [
    'moved words',
    `<w:p><w:moveFrom>${run('a')}</w:moveFrom><w:moveTo>${run('b')}</w:moveTo></w:p>`,
    '[deleted: a][inserted: b]',
  ],
  ['a deleted row', `<w:tbl><w:tr><w:trPr><w:del/></w:trPr>${cell('a')}</w:tr></w:tbl>`, '| [deleted: a] |'],
  [
    'skipped and merged cells',
    `<w:tbl><w:tr><w:trPr><w:gridBefore w:val="1"/></w:trPr>${cell('a|b', '<w:gridSpan w:val="2"/>')}${cell('', '<w:vMerge/>')}</w:tr></w:tbl>`,
    '|  | [colspan: 2] a\\|b | [merged] |',
  ],
  ['a content control', `<w:sdt><w:sdtContent><w:p>${run('a')}</w:p></w:sdtContent></w:sdt>`, 'a'],
  [
    'a link as a field',
    `<w:p>${instruction(' HYPERLINK "https://a.test" \\l "b" ')}${run('a')}${field('end')}</w:p>`,
    'a [link: a → https://a.test#b]',
  ],
  ['a date that is locked', `<w:p><w:fldSimple w:instr="DATE" w:fldLock="1">${run('25')}</w:fldSimple></w:p>`, '25'],
  ['a field that is never closed', `<w:p>${instruction('PAGE')}${run('1')}</w:p><w:p>${run('a')}</w:p>`, 'a'],
  ["today's date", `<w:p>${instruction(' DATE \\@ "d" ')}${run('25')}${field('end')}</w:p>`, '[date]'],
  [
    'a check box',
    `<w:p>${field('begin', '<w:ffData><w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox></w:ffData>')}${field('end')}</w:p>`,
    '☒',
  ],
  [
    'a list to choose from',
    `<w:p>${field('begin', '<w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="no"/><w:listEntry w:val="yes"/></w:ddList></w:ffData>')}${field('end')}</w:p>`,
    '[value: yes]',
  ],
  ['a symbol', '<w:p><w:r><w:sym w:font="Wingdings" w:char="f0fc"/></w:r></w:p>', '[symbol: Wingdings F0FC]'],
  [
    'a fraction',
    `<w:p><m:oMath ${MATH}><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath></w:p>`,
    '[num: 1][den: 2]',
  ],
  [
    'a watermark',
    '<w:p><w:r><w:pict><v:shape><v:textpath string="VOID"/></v:shape></w:pict></w:r></w:p>',
    '[text box: VOID]',
  ],
  [
    'a chart',
    '<w:p><w:r><w:drawing><chart r:id="new"/></w:drawing></w:r></w:p>',
    '[chart: Sales]\n[chart: | North | 5; #2 7.1 |]',
  ],
])('Word: %s', async (_, body, text) => {
  const bytes = edited('policy.docx', {
    'word/document.xml': [/<w:body>.*<\/w:body>/s, `<w:body>${body}</w:body>`],
    'word/styles.xml': ['</w:styles>', `${STRUCK_STYLES}$&`],
    'word/_rels/document.xml.rels': relate('chart', 'chart.xml'),
    'word/chart.xml': CHART,
  })
  expect(await textOf(bytes)).toBe(`${text}\n`)
})

const SHEET = 'xl/worksheets/sheet1.xml'
const SHAPE = '<p:sp><p:txBody><a:p><a:r><a:t>Confidential</a:t></a:r></a:p></p:txBody></p:sp>'

test.each<[string, string, Edits, string]>([
  [
    'the start of a list',
    'policy.docx',
    { 'word/numbering.xml': ['<w:start w:val="3"/>', '<w:start w:val="7"/>'] },
    '8. Send it.',
  ],
  ['Roman numerals', 'policy.docx', { 'word/numbering.xml': [/"decimal"/g, '"upperRoman"'] }, 'IV. Send it.'],
  ["a link's target", 'policy.docx', { 'word/_rels/document.xml.rels': ['/form"', '/other"'] }, 'example.com/other]'],
  [
    'a hidden section',
    'policy.odt',
    { 'content.xml': [/<text:h .*?<\/text:h>/, '<text:section text:display="none">$&</text:section>'] },
    '[hidden: Refund policy]',
  ],
  [
    'a continued list',
    'policy.odt',
    {
      'content.xml': [
        '<table:table ',
        '<text:list text:style-name="L1" text:continue-numbering="true"><text:list-item><text:p>Wait.</text:p></text:list-item></text:list>$&',
      ],
    },
    '5. Wait.',
  ],
  [
    'the order of slides',
    'launch.pptx',
    { 'ppt/presentation.xml': [/(<p:sldId [^>]*>)(<p:sldId [^>]*>)/, '$2$1'] },
    '[slide 1]\n| Region',
  ],
  [
    'a hidden shape',
    'launch.pptx',
    { 'ppt/slides/slide1.xml': [/<p:cNvPr (?!id="1")/g, '$&hidden="1" '] },
    '[hidden: 1. Build]',
  ],
  [
    'words on a layout',
    'launch.pptx',
    { 'ppt/slideLayouts/slideLayout2.xml': ['</p:spTree>', `${SHAPE}$&`] },
    '[master: Confidential]',
  ],
  [
    'a comment on a slide',
    'launch.pptx',
    {
      'ppt/slides/_rels/slide1.xml.rels': relate('comments', '../c.xml'),
      'ppt/c.xml': '<cmLst><cm><text>Late!</text></cm></cmLst>',
    },
    '[comment: Late!]',
  ],
  ['a value in another column', 'prices.xlsx', { [SHEET]: ['r="C3"', 'r="D3"'] }, '| [struck: Lamp] |  |  | 7% |'],
  [
    'a hidden column',
    'prices.xlsx',
    { [SHEET]: ['<sheetData>', '<cols><col min="3" max="3" hidden="1"/></cols>$&'] },
    '| [hidden: Tax] |',
  ],
  ['another currency', 'prices.xlsx', { 'xl/styles.xml': [' EUR', ' USD'] }, '1,200.50 USD'],
  ['a digit that the format rounds off', 'prices.xlsx', { [SHEET]: ['1200.5', '1200.501'] }, 'EUR [value: 1200.501]'],
  ['dates from 1904', 'prices.xlsx', { 'xl/workbook.xml': ['<workbookPr ', '$&date1904="true" '] }, '2030-03-02'],
  [
    'a rule that strikes out',
    'prices.xlsx',
    {
      'xl/styles.xml': ['</styleSheet>', '<dxfs><dxf><font><strike/></font></dxf></dxfs>$&'],
      [SHEET]: [
        '</sheetData>',
        '$&<conditionalFormatting sqref="A2"><cfRule type="expression" dxfId="0"><formula>B2>9</formula></cfRule></conditionalFormatting>',
      ],
    },
    '[conditional format: A2 struck if expression B2>9]',
  ],
])('the text shows %s', async (_, name, edits, shown) => {
  expect(await textOf(fixture(name))).not.toContain(shown)
  expect(await textOf(edited(name, edits))).toContain(shown)
})

const body = (xml: string) =>
  edited('policy.docx', { 'word/document.xml': [/<w:body>.*<\/w:body>/s, `<w:body>${xml}</w:body>`] })

/** Changes a field of the main part's entry in the central directory. */
function withEntry(bytes: Buffer, offset: number, value: number): Buffer {
  bytes.writeUInt32LE(value, bytes.lastIndexOf('word/document.xml') - 46 + offset)
  return bytes
}

const compoundFile = (stream: string) =>
  Buffer.concat([Buffer.from('d0cf11e0a1b11ae1', 'hex'), Buffer.from(stream, 'utf16le')])

test.each([
  ['a file that was cut short', () => fixture('policy.docx').subarray(0, 5000), 'is damaged'],
  ['a wrong checksum', () => withEntry(fixture('policy.docx'), 16, 1), 'is damaged'],
  ['markup that is not well-formed', () => body('<w:p>SECRET'), 'is damaged'],
  ['deep nesting', () => body(`${'<w:sdt>'.repeat(5000)}${'</w:sdt>'.repeat(5000)}`), 'is damaged'],
  [
    'an entity',
    () =>
      edited('policy.odt', {
        'content.xml': [/(<office:document-content.*)Refund/s, '<!DOCTYPE a [<!ENTITY b "c">]>$1&b;'],
      }),
    'is damaged',
  ],
  ['a footnote that is gone', () => body('<w:p><w:r><w:footnoteReference w:id="99"/></w:r></w:p>'), 'is damaged'],
  ['a zip bomb', () => withEntry(fixture('policy.docx'), 24, 2 ** 31), 'unpacks to more than'],
  ['a zip bomb that hides its size', () => withEntry(body(' '.repeat(2 ** 22)), 24, 100), 'is damaged'],
  ['a flood of tags', () => body('<a/>'.repeat(2_000_000)), '2,000,000 elements'],
  ['an imported part', () => body('<w:altChunk/>'), 'part of another format'],
  [
    'a picture alone',
    () => body('<w:p><w:r><w:drawing><wp:docPr descr="Scan"/></w:drawing></w:r></w:p>'),
    'has no text',
  ],
  ['a Word file with a password', () => compoundFile('EncryptedPackage'), 'is encrypted'],
  [
    'an ODT file with a password',
    () => edited('policy.odt', { 'META-INF/manifest.xml': ['</manifest:manifest>', '<manifest:encryption-data/>$&'] }),
    'is encrypted',
  ],
  ['an old Word file', () => compoundFile('WordDocument'), 'another format'],
  ['any other ZIP file', () => Buffer.from(zipSync({ 'a.txt': Buffer.from('a') })), 'another format'],
])('%s is refused', async (_, bytesOf, cause) => {
  const refusal = await textOf(bytesOf())
  expect(refusal).toMatch(new RegExp(`^source_unreadable: .*${cause}`))
  expect(refusal).not.toContain('SECRET')
})

test('a small file with an endless text is over the limit', async () => {
  const bytes = edited('policy.odt', { 'content.xml': ['Refund', '<text:s text:c="999999999"/>'] })
  expect(await textOf(bytes)).toMatch(/^limit_exceeded: .*16 MiB/)
})
