import type { Context } from 'hono'
import { idSchema } from '../../protocol/values.js'
import type { Principal } from '../../runmgr/admin/keys.js'
import { listProjectIds } from '../../runmgr/admin/projects.js'
import type { RequestContext } from '../../runmgr/request/context.js'
import { HOME, linksOf, withQuery } from '../links.js'
import { Card, Heading, More } from '../parts/basics.js'
import { render } from '../parts/frame.js'

const MAX_PROJECTS = 200

export async function projectsPage(http: Context, context: RequestContext, principal: Principal): Promise<Response> {
  const after = http.req.query('after')
  const ids = principal.projects ?? (await listProjectIds(context, MAX_PROJECTS, idSchema.safeParse(after).data))
  const [first, last] = [ids[0], ids.at(-1)]
  if (first && ids.length === 1 && after === undefined) return http.redirect(linksOf(first).overview(), 303)
  const body = (
    <>
      <Heading title="Projects" />
      <Card>
        <ul class="tiles">
          {ids.map((id) => (
            <li>
              <a href={linksOf(id).overview()}>{id}</a>
            </li>
          ))}
        </ul>
        <More href={!principal.projects && ids.length === MAX_PROJECTS && withQuery(HOME, { after: last })}>More</More>
      </Card>
    </>
  )
  return render({ title: 'Projects', body }, { principal })
}
