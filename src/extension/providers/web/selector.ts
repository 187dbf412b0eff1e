import type { EntryOf } from '../../config.js'
import { failure, type ProviderDriver, ProviderError } from '../../driver.js'
import { digestSource, withFormerRevision } from '../../reading/digest.js'
import { isHtml, mediaTypeOf } from './body.js'
import { excerptOf, parsePage } from './page/excerpt.js'
import { openWeb } from './web.js'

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
export function openSelectingWeb(entry: EntryOf<'web'>): ProviderDriver {
  const selector = entry.selector ?? ''
  try {
    parsePage('<p></p>').querySelectorAll(selector)
  } catch {
    throw new ProviderError(
      'provider_unsupported',
      "The provider's selector is not valid CSS.",
      'Correct the key "selector".',
    )
  }
  return openWeb(entry, async (body, { id, contentType }, context) => {
    if (!isHtml(contentType)) {
      const mediaType = mediaTypeOf(contentType) ?? ''
      const [format] = [...dataFormats].find(([, pattern]) => pattern.test(mediaType)) ?? []
      if (!format || entry.readWhole?.includes(mediaType))
        return body.digest({ id, mediaType: mediaTypeOf(contentType), contentType })
      body.discard()
      return notHtml(format)
    }
    const excerpt = excerptOf(body.bytes, contentType, selector)
    body.discard()
    if ('ok' in excerpt) return excerpt
    const bytes = Buffer.from(excerpt.text)
    await context.hold(bytes.length)
    const reading =
      context.admit(bytes.length) ??
      (await digestSource(
        bytes,
        { id, mediaType: 'text/plain', revision: excerpt.revision, isRendered: true },
        context,
      ))
    return excerpt.isOrdinary ? withFormerRevision(reading) : reading
  })
}
