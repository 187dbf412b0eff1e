// Ways to break the client.
const source = (name) => `src/client/${name}.ts`
const tests = (name) => `test/client/${name}.test.ts`

export const client = [
  {
    name: 'a handle is used without its hash',
    file: source('claims'),
    from: 'return { step: use.step, outputSha256: hashValue(use.value) }',
    to: 'return { step: use.step, ...(use.value === hashValue && { outputSha256: "" }) }',
    test: [tests('client'), 'a handle survives JSON'],
  },
  {
    name: 'any 2xx reply counts as an allow',
    file: source('transport'),
    from: 'response.ok && accepts(body)',
    to: 'response.ok && typeof accepts === "function"',
    test: [tests('transport'), 'a filter reply with too few results'],
  },
  {
    name: 'a failing step does not name its candidates',
    file: source('failures'),
    from: '...(seen.length > 0 && { seen }), ',
    to: '',
    test: [tests('unfinished'), 'the error of a step that resolved it'],
  },
  {
    name: "an inner step's error leaves without its lineage",
    file: source('step'),
    from: 'for (const each of outer) each.noteUnfinished(lineage)',
    to: '',
    test: [tests('unfinished'), 'the error of a step that used it'],
  },
  {
    name: 'a step inherits only from the body right around it',
    file: source('lineage'),
    from: 'closure(this.outer, ({ outer }) => outer)',
    to: 'this.outer',
    test: [tests('unfinished'), 'a body two levels out'],
  },
  {
    name: 'a failure that was not reported is forgotten',
    file: source('lineage'),
    from: 'await other.routes.failures.resend()',
    to: '',
    test: [tests('unfinished'), "the failure of another client's inner step"],
  },
  {
    name: 'candidates are no lineage unless a call follows',
    file: source('step'),
    from: 'await lineage.recordCandidates(signal)',
    to: '',
    test: [tests('lineage'), 'through a candidate, and no call'],
  },
  {
    name: "another run's use does not join the step around it",
    file: source('gates'),
    from: 'around.filter((lineage) => lineage !== first)',
    to: 'around.slice(0, 0)',
    test: [tests('lineage'), "through another run's use"],
  },
  {
    name: 'a hidden source can be told from a missing one',
    file: source('not-found'),
    from: "  'source_forbidden',\n",
    to: '',
    test: [tests('reasons'), 'a hidden source and a missing one'],
  },
]
