import type { Child } from 'hono/jsx'
import { sourceKey } from '../../protocol/shapes.js'
import type { Run, Source, Step } from '../../protocol/types.js'
import type { NamedStep } from '../../reports/state/state.js'
import { count, nameText, numberText, sourceText, visible } from '../../reports/text.js'
import { VERDICT_WORDS } from '../../reports/words.js'
import type { Links } from '../links.js'

export type Tone = 'good' | 'bad' | 'warn' | 'plain' | 'info'

type Holding = { children?: Child }

export const VERDICT_TONES = { allow: 'good', deny: 'bad', would_deny: 'warn', filtered: 'info' } as const

const STATUS_TONES: Partial<Record<Run['status'] | Step['status'], Tone>> = {
  running: 'info',
  open: 'info',
  halted: 'bad',
  failed: 'bad',
  unbound: 'bad',
}

export const Badge = ({ tone, children }: Holding & { tone: Tone }) => <span class={`badge ${tone}`}>{children}</span>

export const Verdict = ({ verdict }: { verdict: keyof typeof VERDICT_TONES }) => (
  <Badge tone={VERDICT_TONES[verdict]}>{VERDICT_WORDS[verdict]}</Badge>
)

export const Status = ({ status }: Pick<Run | Step, 'status'>) => (
  <Badge tone={STATUS_TONES[status] ?? 'plain'}>{status}</Badge>
)

/** Users' text, isolated so that right-to-left text and control characters can't alter what is around it. */
export const Text = ({ value }: { value: string }) => <bdi>{visible(value)}</bdi>

export const SourceLink = ({ source, links }: { source: Source; links: Links }) => (
  <a class="source" href={links.source(source)}>
    <bdi>{sourceText(source)}</bdi>
  </a>
)

export const ActorLink = ({ name, isRevoked, links }: { name: string; isRevoked?: boolean; links: Links }) => (
  <>
    <a href={links.actor(name)}>
      <bdi>{nameText(name)}</bdi>
    </a>
    {isRevoked && ' '}
    {isRevoked && <Badge tone="bad">revoked</Badge>}
  </>
)

export const StepLinks = ({ steps, more, links }: { steps: NamedStep[]; more?: number | undefined; links: Links }) => (
  <>
    {steps.map(({ id, label }, index) => (
      <>
        {index > 0 && ', '}
        <a href={links.step(id)}>
          <bdi>{label}</bdi>
        </a>
      </>
    ))}
    {more ? `, and ${numberText(more)} more` : null}
  </>
)

export const SourceList = ({ sources, revoked, links }: { sources: Source[]; revoked?: Set<string>; links: Links }) => (
  <ul class="lines">
    {sources.map((source) => (
      <li>
        <SourceLink source={source} links={links} />
        {revoked?.has(sourceKey(source)) && <Badge tone="bad">revoked</Badge>}
      </li>
    ))}
  </ul>
)

export const timeText = (at: string | number): string => new Date(at).toISOString().slice(0, 19).replace('T', ' ')

export const Time = ({ at }: { at: string }) => <time datetime={at}>{timeText(at)} UTC</time>

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
  ['second', 1],
] as const

export function spanText(milliseconds: number): string {
  const [unit, seconds] = UNITS.find(([, seconds]) => milliseconds >= seconds * 1000) ?? UNITS[3]
  return count(Math.max(1, Math.floor(milliseconds / seconds / 1000)), unit)
}

export const Ago = ({ at }: { at: string | number }) => (
  <time datetime={new Date(at).toISOString()} title={`${timeText(at)} UTC`}>
    {spanText(Date.now() - new Date(at).getTime())} ago
  </time>
)

export const Heading = ({ kind, title, children }: Holding & { kind?: Child; title: Child }) => (
  <div class="heading">
    <div>
      {kind && <p class="kind">{kind}</p>}
      <h1>{title}</h1>
    </div>
    {children}
  </div>
)

export const Card = ({
  id,
  title,
  note,
  children,
}: Holding & { id?: string; title?: string | undefined; note?: Child }) => (
  <section class="card" id={id}>
    {title && (
      <header>
        <h2>{title}</h2>
        {note && <div class="note">{note}</div>}
      </header>
    )}
    {children}
  </section>
)

export const Empty = ({ title, isPage, children }: Holding & { title: string; isPage?: boolean }) => (
  <div class="empty">
    {isPage ? <h1>{title}</h1> : <h3>{title}</h3>}
    <p>{children}</p>
  </div>
)

export const Facts = ({ facts }: { facts: [name: Child, value: Child][] }) => (
  <dl class="facts">
    {facts.map(([name, value]) =>
      value === undefined ? null : (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ),
    )}
  </dl>
)

export const Table = ({ columns, rows }: { columns: string[]; rows: Child[][] }) => (
  <table>
    <thead>
      <tr>
        {columns.map((column) => (
          <th scope="col">{column}</th>
        ))}
      </tr>
    </thead>
    <tbody>
      {rows.map((cells) => (
        <tr>
          {cells.map((cell, index) => (
            <td data-column={columns[index]}>{cell}</td>
          ))}
        </tr>
      ))}
    </tbody>
  </table>
)

type Choice = [text: string, href: string, isChosen: boolean]

export const Choices = ({ label, choices }: { label: string; choices: Choice[] }) => (
  <nav class="choices" aria-label={label}>
    {choices.map(([text, href, isChosen]) => (
      <a href={href} aria-current={isChosen ? 'true' : undefined}>
        {text}
      </a>
    ))}
  </nav>
)

export const More = ({ href, children }: Holding & { href: string | false }) =>
  href === false ? null : (
    <p class="more">
      <a href={href}>{children} →</a>
    </p>
  )
