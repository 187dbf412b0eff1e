import type { Project } from '../../protocol/types.js'
import type { Principal } from '../../runmgr/admin/keys.js'
import { assetPath } from '../assets.js'
import { HOME, linksOf, SIGN_OUT, withQuery } from '../links.js'
import type { Section, View } from '../page.js'
import { Badge } from './basics.js'

const SECTIONS: [Section, string][] = [
  ['overview', 'Overview'],
  ['incidents', 'Incidents'],
  ['decisions', 'Decisions'],
  ['runs', 'Runs'],
  ['sources', 'Sources'],
  ['revocations', 'Revocations'],
]

export interface Setting {
  principal?: Principal
  project?: Project
  status?: number
}

function ProjectBar({ project, section }: { project: Project; section: Section | undefined }) {
  const links = linksOf(project.id)
  return (
    <div class="bar lower">
      <nav aria-label="Sections">
        {SECTIONS.map(([name, label]) => (
          <a href={links[name]()} aria-current={name === section ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      <search>
        <form action={links.find}>
          <input
            id="find"
            name="q"
            type="search"
            required
            aria-label="Find"
            placeholder="Find an id, a source or a person"
          />
        </form>
      </search>
    </div>
  )
}

const Header = ({ principal, project, section }: Setting & { section: Section | undefined }) => (
  <header class="top">
    <div class="bar">
      <a class="brand" href={HOME}>
        <img src={assetPath('icon.svg')} alt="" width="24" height="24" />
        <span>source-recheck</span>
      </a>
      {project && (
        <a class="project" href={withQuery(HOME, { after: '' })} title="Switch project">
          {project.id}
        </a>
      )}
      {project?.mode === 'observe' && <Badge tone="warn">observe mode</Badge>}
      {project?.status === 'archived' && <Badge tone="plain">archived</Badge>}
      {principal && (
        <form class="account" method="post" action={SIGN_OUT}>
          <span>{principal.role}</span>
          <button type="submit">Sign out</button>
        </form>
      )}
    </div>
    {project && <ProjectBar project={project} section={section} />}
  </header>
)

export function render({ title, section, body }: View, { status = 200, ...setting }: Setting = {}): Response {
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{title} · source-recheck</title>
        <link rel="icon" href={assetPath('icon.svg')} />
        <link rel="stylesheet" href={assetPath('console.css')} />
        <script type="module" src={assetPath('console.js')} />
      </head>
      <body>
        <a class="skip" href="#main">
          Skip to the content
        </a>
        <Header {...setting} section={section} />
        <main id="main">{body}</main>
      </body>
    </html>
  )
  const headers = { 'content-type': 'text/html; charset=utf-8', 'cache-control': 'no-store' }
  return new Response(`<!doctype html>${page}`, { status, headers })
}
