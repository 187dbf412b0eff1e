// Incidents in plain words, for the console and the terminal alike.
import type { Incident, IncidentReport, IncidentSum } from '../../protocol/incidents.js'
import { count, numberText, visible } from '../text.js'
import { wordsFor } from '../words.js'

const people = (number: number): string => (number === 1 ? '1 person' : `${numberText(number)} people`)

export function incidentText({ reason, provider, source, actor }: Incident): string {
  const named = source ?? (provider === undefined ? undefined : { provider, id: '' })
  if (reason === 'credentials_required')
    return `${visible(actor ?? 'An actor')} has no valid token for ${provider ?? 'a provider'}.`
  // Only a member of the audience makes these a matter of one person.
  const member = reason === 'source_changed' || reason === 'source_missing' ? actor : undefined
  return wordsFor({ code: reason, source: named, actor: member, detail: '' }, actor).summary
}

export const hitText = ({ outputs, runs, actors }: Omit<IncidentSum, 'incidents'>): string =>
  `${count(outputs.count, 'output')}, ${count(runs.count, 'run')} and ${people(actors.count)}`

export function requestsText({ denied, wouldDeny, filtered }: Omit<IncidentSum, 'incidents'>): string {
  const parts = Object.entries({ denied, 'would be denied': wouldDeny, filtered })
  return parts.flatMap(([words, number]) => (number > 0 ? `${numberText(number)} ${words}` : [])).join(', ')
}

export const totalText = ({ total }: IncidentReport): string =>
  total.incidents === 0
    ? 'No incidents.'
    : `${count(total.incidents, 'incident')} hit ${hitText(total)}. Requests: ${requestsText(total)}.`
