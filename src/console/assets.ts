import type { Context } from 'hono'
import { sha256 } from '../protocol/digest.js'
import { Problem } from '../protocol/errors.js'
import { HOME } from './links.js'
import { base } from './styles/base.js'
import { drawings } from './styles/drawings.js'
import { parts } from './styles/parts.js'

// The console works without this script. A key after "#" is sent to no server, and only fills in the form.
// Any other fragment is part of the link that led here, and is passed on.
const SCRIPT = `const field = document.getElementById('key')
const isKey = location.hash.startsWith('#srk_') || !location.search
if (field && location.hash && isKey) {
  field.value = location.hash.slice(1)
  history.replaceState(null, '', location.pathname + location.search)
} else if (field) field.form.action += location.hash
addEventListener('keydown', (event) => {
  const find = document.getElementById('find')
  if (!find || event.key !== '/' || event.target.matches('input')) return
  event.preventDefault()
  find.focus()
})
`

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#3451d1"/>
<g fill="none" stroke="#fff" stroke-width="2.6" stroke-linecap="round" stroke-linejoin="round">
<path d="M25.5 16A9.5 9.5 0 1 1 19 7"/><path d="m12 15.5 3.5 3.5 9-10"/></g></svg>`

const asset = (type: string, text: string) => ({ type, text, version: sha256(text).slice(0, 12) })

const assets = {
  'console.css': asset('text/css', base + parts + drawings),
  'console.js': asset('text/javascript', SCRIPT),
  'icon.svg': asset('image/svg+xml', ICON),
}

export const assetPath = (name: keyof typeof assets): string => `${HOME}/assets/${name}?v=${assets[name].version}`

export function serveAsset({ req }: Context): Response {
  const found = Object.entries(assets).find(([name]) => name === req.param('name'))?.[1]
  if (!found) throw new Problem('not_found', 'The console has no such file.')
  // During an upgrade, a page of one replica may ask another for its files.
  const caching = req.query('v') === found.version ? 'max-age=31536000, immutable' : 'no-store'
  return new Response(found.text, {
    headers: { 'content-type': `${found.type}; charset=utf-8`, 'cache-control': caching },
  })
}
