// The path in short as lines of text, which wrap where a diagram would not fit.
import type { Box } from '../../reports/chart.js'
import type { Links } from '../links.js'
import { hrefOf } from './diagram.js'

function Stop({ box, links }: { box: Box; links: Links }) {
  const [href, title] = [hrefOf(box, links), <bdi>{box.title}</bdi>]
  return (
    <li>
      {href ? <a href={href}>{title}</a> : title} {box.note && <small>{box.note}</small>}
    </li>
  )
}

export const PathList = ({ ways, links }: { ways: Box[][]; links: Links }) => (
  <div class="ways">
    {ways.map((way) => (
      <ol>
        {way.map((box) => (
          <Stop box={box} links={links} />
        ))}
      </ol>
    ))}
  </div>
)
