/** Colours, type and the frame of every page. */
export const base = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --wash: #eff1f5; --rule: #e1e4ea; --wire: #9aa3b2;
  --text: #171b24; --muted: #5b6475;
  --info: #3451d1; --good: #12754a; --bad: #b52217; --warn: #8f5700;
  --info-fill: #6b83ea; --good-fill: #7cc7a4; --bad-fill: #e0483c; --warn-fill: #eba834;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "Liberation Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #171b24; --wash: #222835; --rule: #2b3241; --wire: #626c80;
    --text: #e7eaf0; --muted: #9ba4b5;
    --info: #97aaff; --good: #63d19e; --bad: #ff8e84; --warn: #f2bb5c;
    --good-fill: #2f8561; --bad-fill: #f0665a;
  }
}
.info { --tone: var(--info); --fill: var(--info-fill) }
.good { --tone: var(--good); --fill: var(--good-fill) }
.bad { --tone: var(--bad); --fill: var(--bad-fill) }
.warn { --tone: var(--warn); --fill: var(--warn-fill) }
.plain { --tone: var(--muted); --fill: var(--wire) }

* { box-sizing: border-box; margin: 0 }
body { background: var(--page); color: var(--text); font: 14px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 22px; line-height: 1.3; letter-spacing: -.01em }
h2, h3 { font-size: 14px }
a { color: var(--info); text-decoration: none }
a:hover, p > a { text-decoration: underline }
:focus-visible { outline: 2px solid var(--info); outline-offset: 2px }
code, .source { font: 12.5px/1.6 var(--mono) }
code { background: var(--wash); border-radius: 4px; padding: 1px 5px }
small, .note, .kind { color: var(--muted); font-size: 12.5px }
time, .figure { font-variant-numeric: tabular-nums; white-space: nowrap }
bdi { white-space: pre-wrap }
input, button, .button {
  font: inherit; color: inherit; background: var(--card); border: 1px solid var(--rule); border-radius: 7px;
  padding: 6px 12px;
}
input { border-color: var(--wire) }
button, .button, summary { cursor: pointer; white-space: nowrap }
button:hover, .button:hover { border-color: var(--wire); text-decoration: none }
.primary, .destructive { background: var(--info); border-color: transparent; color: var(--card); font-weight: 600 }
.destructive { background: var(--bad) }

.skip { position: absolute; left: 8px; top: -60px; background: var(--card); padding: 8px 12px }
.skip:focus { top: 8px }
.top { background: var(--card); border-bottom: 1px solid var(--rule) }
.bar, main { max-width: 1180px; margin: 0 auto; padding: 0 24px }
.bar { display: flex; align-items: center; gap: 4px 12px; min-height: 52px; flex-wrap: wrap }
.bar.lower { min-height: 0; justify-content: space-between }
.brand { display: flex; align-items: center; gap: 8px; color: inherit; font-weight: 700 }
.project { color: inherit; border-left: 1px solid var(--rule); padding-left: 12px }
.account { margin-left: auto; display: flex; align-items: center; gap: 12px; color: var(--muted) }
.account button { padding: 3px 10px }
.lower nav { display: flex; gap: 22px }
.lower nav a { color: var(--muted); padding: 10px 0; border-bottom: 2px solid transparent; white-space: nowrap }
.lower nav a:hover { color: var(--text); text-decoration: none }
.lower nav [aria-current] { color: var(--text); border-color: var(--info); font-weight: 600 }
#find { width: 280px; padding: 4px 10px; margin-bottom: 6px; background: var(--page); border-color: var(--rule) }
main { display: grid; grid-template-columns: minmax(0, 1fr); gap: 16px; padding-block: 24px 48px }

@media (max-width: 720px) {
  .bar, main { padding-inline: 14px }
  .brand:has(+ .project) span, .account span { display: none }
  .bar.lower { flex-direction: column-reverse; align-items: stretch }
  .lower nav { gap: 0 18px; flex-wrap: wrap }
  .lower nav a { padding-block: 6px }
  #find { width: 100%; margin: 0 }
  h1 { font-size: 19px }
}
`
