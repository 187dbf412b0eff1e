/** In pixels. The lines beside the rows are drawn to this. */
export const ROW_HEIGHT = 34

export const drawings = `
.totals { display: flex; flex-wrap: wrap; gap: 4px 40px }
.totals dt::before { content: ""; display: inline-block; width: 9px; height: 9px; border-radius: 2px; margin-right: 6px; background: var(--fill) }
.totals dd { font-size: 24px; font-weight: 650; line-height: 1.2 }
.totals small { font-weight: 400 }
.chart { margin-top: 4px; text-align: right }
.chart svg { display: block; width: 100%; height: 104px; border-top: 1px dashed var(--rule); border-bottom: 1px solid var(--wire) }
.chart figcaption { display: flex; justify-content: space-between; margin-top: 4px }
.chart rect, .meters rect { fill: var(--fill) }
.meters { list-style: none; padding: 0; display: grid; gap: 14px }
.meters li { display: grid; grid-template-columns: minmax(0, 1fr) auto; gap: 4px 12px }
.meters svg { grid-column: 1 / -1; width: 100%; height: 6px; border-radius: 3px; background: var(--wash) }
.meters code { background: none; padding: 0 }

.line { fill: none; stroke: var(--wire); stroke-width: 1.25 }
.line.on-path { stroke: var(--bad-fill); stroke-width: 2 }
#head { fill: var(--wire) }
#head-on-path { fill: var(--bad-fill) }
.diagram { overflow-x: auto; padding: 8px 0 }
.diagram svg { display: block; margin: auto }
.diagram a:hover { text-decoration: none }
.diagram a:hover rect { stroke-width: 2.5 }
.box rect { fill: var(--card); stroke: var(--wire) }
.box text { fill: var(--text); font: 600 12px var(--mono); text-anchor: middle }
.box .under { fill: var(--muted); font: 11.5px system-ui, sans-serif }
.box.is-source rect { fill: var(--wash); stroke: var(--rule) }
.box.on-path rect { fill: color-mix(in srgb, var(--bad-fill) 9%, var(--card)); stroke: var(--bad-fill); stroke-width: 1.5 }
.box.on-path .under { fill: var(--bad) }
.box.is-fold rect, .box.faded rect { stroke-dasharray: 4 3 }
.box.is-gate rect { fill: var(--good); stroke: none }
.box.is-gate.on-path rect { fill: var(--bad); stroke: none }
.box.is-gate text, .box.is-gate.on-path text { fill: var(--card) }

.ways ol { list-style: none; padding: 0; display: flex; flex-wrap: wrap; gap: 2px 8px }
.ways ol + ol { border-top: 1px solid var(--rule); margin-top: 8px; padding-top: 8px }
.ways li + li::before { content: "→"; color: var(--bad); margin-right: 8px }
.ways li:first-child { font-weight: 600 }
.ways small { color: var(--bad); font-weight: 400 }

.rails { display: flex; gap: 4px }
.rails svg { flex: none }
.rails circle { fill: var(--card); stroke: var(--wire); stroke-width: 1.5 }
.rails circle.on-path { fill: var(--bad-fill); stroke: var(--bad-fill) }
.rails ol { flex: 1; min-width: 0; padding: 0; list-style: none }
.rails li {
  display: flex; align-items: center; gap: 8px; height: ${ROW_HEIGHT}px; padding: 0 8px; overflow: hidden;
  white-space: nowrap; border-bottom: 1px solid var(--wash);
}
.rails li.on-path { background: color-mix(in srgb, var(--bad-fill) 6%, transparent) }
.rails bdi { white-space: pre }
.rails .name, .rails .chip, .rails li > small { overflow: hidden; text-overflow: ellipsis }
.rails .name { color: inherit; font-weight: 500; min-width: 3em }
.sources { display: flex; align-items: center; gap: 6px; margin-left: 6px; min-width: 0; max-width: 55% }
.chip .source { color: var(--muted) }
.chip.on-path { background: var(--bad); color: var(--card) }
.chip.on-path .source { color: inherit }

@media (min-width: 901px) { .narrow-only { display: none } .diagram svg { max-width: 100%; height: auto } }
@media (max-width: 900px) { .wide-only { display: none } }
@media (max-width: 720px) {
  .rails li { gap: 4px; padding-inline: 4px }
  .rails .badge { padding-inline: 6px; font-size: 11px }
  .sources { flex-shrink: 8; margin-left: auto }
  .sources:has(.on-path) { min-width: 4.5em }
  .sources > :not(.on-path), .sources > .chip + .chip { display: none }
}
`
