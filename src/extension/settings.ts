import type { Entry } from './config.js'
import { bindsActor } from './providers/sql/placeholders.js'
import type { ReaderSettings } from './reader.js'

/** `http` and `module` providers learn the actor too, but their protocol has a status for a refusal. */
function textDependsOnActor(entry: Entry): boolean {
  if ('sameForAll' in entry && entry.sameForAll) return false
  switch (entry.type) {
    case 'web':
      return Boolean(entry.actorHeader || entry.credentials)
    case 'sql':
      return Boolean(entry.actorRole || entry.actorSetting) || bindsActor(entry.query)
    default:
      // Every MCP call names the actor in `_meta`.
      return entry.type === 'mcp'
  }
}

export const settingsOf = (entry: Entry): ReaderSettings => ({
  match: entry.match,
  writable: entry.writable,
  textDependsOnActor: textDependsOnActor(entry),
})
