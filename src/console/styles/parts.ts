/** Cards, tables and the other parts of a page. */
export const parts = `
.heading { display: flex; align-items: end; justify-content: space-between; gap: 8px 16px; flex-wrap: wrap }
.lead { font-size: 16px; margin-top: -8px }
.card { background: var(--card); border: 1px solid var(--rule); border-radius: 10px; padding: 16px 20px; min-width: 0 }
.card > header {
  display: flex; align-items: baseline; justify-content: space-between; gap: 4px 16px; flex-wrap: wrap;
  margin-bottom: 12px;
}
.columns { display: grid; grid-template-columns: 1fr 1fr; gap: 16px }
.columns.uneven { grid-template-columns: 2fr 1fr }
.badge {
  color: var(--tone); background: color-mix(in srgb, var(--fill) 16%, transparent); border-radius: 20px;
  font-size: 12px; font-weight: 600; padding: 2px 9px; white-space: nowrap;
}
.notice {
  border: 1px solid var(--fill, var(--warn-fill)); border-radius: 10px; padding: 10px 20px;
  background: color-mix(in srgb, var(--fill, var(--warn-fill)) 10%, var(--card));
}
div.notice { display: flex; justify-content: space-between; gap: 8px 16px; flex-wrap: wrap }
.empty { text-align: center; max-width: 560px; margin: 28px auto }
.empty p { color: var(--muted); margin-top: 6px; line-height: 1.7 }
.more { text-align: right; margin-top: 12px }
.choices { display: flex; background: var(--wash); border-radius: 8px; padding: 2px; font-size: 13px }
.choices a { color: var(--muted); padding: 3px 12px; border-radius: 6px; white-space: nowrap }
.choices [aria-current] { color: var(--text); background: var(--card); font-weight: 600 }
.facts { display: flex; flex-wrap: wrap; gap: 10px 36px }
.facts dt, .totals dt { color: var(--muted); font-size: 12.5px }
.tiles { display: grid; grid-template-columns: repeat(auto-fill, minmax(220px, 1fr)); gap: 8px; padding: 0; list-style: none }
.tiles a { display: block; border: 1px solid var(--rule); border-radius: 7px; padding: 10px 14px; font-weight: 600 }
.lines { list-style: none; padding: 0; display: grid; gap: 6px }
.lines li { display: flex; align-items: baseline; gap: 8px }
.chips { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 6px }
.chip { background: var(--wash); border-radius: 5px; padding: 1px 7px; font-size: 13px; color: inherit }
.chip.faded { color: var(--muted); text-decoration: line-through }

table { width: 100%; border-collapse: collapse }
th { color: var(--muted); font-size: 12.5px; font-weight: 400; text-align: left; padding: 0 16px 6px 0; white-space: nowrap }
td { border-top: 1px solid var(--rule); padding: 8px 16px 8px 0; vertical-align: baseline }
tr > :last-child { padding-right: 0 }
tr:last-child td { padding-bottom: 0 }
.answer li small { display: block }
td time, td .figure { color: var(--muted) }
td :is(a, small):not(.chip), td > bdi, .lines a {
  display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 3; overflow: hidden; width: fit-content;
}
td[data-column=Actor] > a:not(.chip) { display: -webkit-inline-box; vertical-align: top }
td small a { color: inherit }
td .chip { max-width: 16em; overflow: hidden; text-overflow: ellipsis }
td .chip bdi { white-space: pre }
[data-column=Verdict] { width: 104px }
:is([data-column=Decision], [data-column=Incident]) a { color: inherit; font-weight: 500 }
[data-column=Run], [data-column=Actor], [data-column=Kind], [data-column=How], [data-column=Part] { min-width: 110px }
[data-column=Decision], [data-column=Incident], [data-column=Source], [data-column=Steps]:has(.chips) { min-width: 220px }
[data-column=Steps]:not(:has(.chips)), [data-column=SHA-256], [data-column=Delivery] { white-space: nowrap }

.answer { border-top: 3px solid var(--fill); padding: 18px 24px 20px }
.answer .kind { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 12px; font-size: 13px }
.answer .kind a { margin-left: auto }
.answer h1, .answer h2 { font-size: 20px; line-height: 1.3; margin: 10px 0 2px }
.answer > h3 { margin-top: 14px }
.answer > p { color: var(--muted) }
.halves {
  display: grid; grid-template-columns: 1fr 1fr; gap: 16px 32px; margin-top: 14px; padding-top: 14px;
  border-top: 1px solid var(--rule);
}
.halves h3 { margin-bottom: 6px }
.halves ul { list-style: none; padding: 0 }
.halves li + li, .state li + li { margin-top: 6px }
.state { display: grid; gap: 8px; border-left: 3px solid var(--fill) }
.state .today { display: flex; flex-wrap: wrap; align-items: baseline; gap: 4px 10px; font-size: 15px }
.state h2 { color: var(--muted); font-size: 12.5px; font-weight: 400; margin-bottom: -6px }
.state ol { padding-left: 18px }
.state .single { list-style: none; padding: 0 }

.danger summary { color: var(--bad); font-weight: 600 }
.danger[open] { border-color: var(--bad-fill) }
.danger p { margin: 10px 0 12px; max-width: 720px }
.confirm summary { color: var(--info) }
.confirm form { margin-top: 8px }
.sign-in { display: grid; gap: 8px; width: 100%; max-width: 400px; margin: 10vh auto; padding: 28px }
.sign-in h1, .sign-in input { margin-bottom: 8px }
.sign-in .note { margin-top: 12px }
.sign-in code { display: inline-block; margin-top: 4px; font-size: 12px }
.mistake { color: var(--bad) }

@media (max-width: 900px) { .columns, .columns.uneven, .halves { grid-template-columns: minmax(0, 1fr) } }
@media (max-width: 720px) {
  .card, .answer, .notice { padding-inline: 14px }
  .facts { column-gap: 24px }
  thead { position: absolute; clip-path: inset(50%); width: 1px; overflow: hidden; display: block }
  tbody tr { display: flex; flex-wrap: wrap; gap: 4px 16px; padding: 10px 0 }
  tbody tr + tr { border-top: 1px solid var(--rule) }
  td, td[data-column], td[data-column]:has(.chips) { border: 0; padding: 0; width: auto; min-width: 0 }
  td:first-child, td[data-column=Decision] { flex-basis: 100% }
  td:not(:first-child, [data-column=Decision])::before {
    content: attr(data-column); display: block; color: var(--muted); font-size: 11.5px;
  }
}
`
