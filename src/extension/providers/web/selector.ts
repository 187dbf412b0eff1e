import type { EntryOf } from '../../config.js'
import { Fault, failure, type Origin } from '../../origin.js'
import { readingOf, withFormerRevision } from '../../reading/content.js'
import { isHtml, mediaTypeOf } from './body.js'
import { excerptOf, parsePage } from './page/excerpt.js'
import { openWeb, readWhole } from './web.js'

/** Formats in which people expect a selector to select. Any other file that is not HTML is a document, and read whole. */
const dataFormats = new Map([
  ['JSON', /json/],
  ['XML', /^(application|text)\/(.*\+)?xml$/],
])

const notHtml = (format: string) =>
  failure(
    'source_unreadable',
    `The provider's selector needs HTML, and this source is ${format}. To read all of it, list its media type in "readWhole".`,
  )

/** Parsing a page takes long enough to stall other gates, so this runs in a child process. */
export function openSelectingWeb(entry: EntryOf<'web'>): Origin {
  const selector = entry.selector ?? ''
  try {
    parsePage('<p></p>').querySelectorAll(selector)
  } catch {
    throw new Fault('provider_unsupported', "The provider's selector is not valid CSS.", 'Correct the key "selector".')
  }
  return openWeb(entry, async (body, contentType, work) => {
    if (!isHtml(contentType)) {
      const mediaType = mediaTypeOf(contentType) ?? ''
      const [format] = [...dataFormats].find(([, pattern]) => pattern.test(mediaType)) ?? []
      if (!format || entry.readWhole?.includes(mediaType)) return readWhole(body, contentType, work)
      body.discard()
      return notHtml(format)
    }
    const excerpt = excerptOf(body.bytes(), contentType, selector)
    body.discard()
    if ('ok' in excerpt) return excerpt
    const bytes = Buffer.from(excerpt.text)
    await work.hold(bytes.length)
    const reading =
      work.admit(bytes.length) ?? readingOf(bytes, { mediaType: 'text/plain', revision: excerpt.revision })
    return excerpt.isOrdinary ? withFormerRevision(reading) : reading
  })
}
