// Ways to break the AI SDK adapter.
const source = (name) => `src/adapters/ai-sdk/${name}.ts`
const tests = (name) => `test/adapters/ai-sdk/${name}.test.ts`

export const aiSdk = [
  {
    name: 'a part passes with the signature of another',
    file: source('signature'),
    from: 'JSON.stringify([publicKey, signature, digest])',
    to: 'JSON.stringify([publicKey, signature])',
    test: [tests('gate'), 'generate an edited, added or stepless part'],
  },
  {
    name: 'an answer stands for a history that it never saw',
    file: source('history'),
    from: 'use.value.includes(digest)',
    to: "use.value.some((entry) => String(entry).startsWith('key:'))",
    test: [tests('gate'), 'generate the last answer stands for the history'],
  },
  {
    name: 'what prepareCall reads is no lineage',
    file: source('gated'),
    from: 'uses: [...gate.uses, ...uses]',
    to: 'uses: gate.uses',
    test: [tests('hooks'), 'prepareCall what it reads is lineage'],
  },
  {
    name: "a hook's summary loses the lineage of its messages",
    file: source('prepare'),
    from: '!known.has(content) &&',
    to: 'known.size < 0 &&',
    test: [tests('hooks'), 'prepareStep text that it writes carries the lineage'],
  },
  {
    name: "a model that a hook calls is not gated on the hook's history",
    file: source('hook-history'),
    from: '[...heldHistories(), history]',
    to: '[history]',
    test: [tests('hooks'), 'prepareStep a gated model that it calls is sent nothing stale'],
  },
  {
    name: "a vendor's history that a middleware asks for is let through",
    file: source('refusals'),
    from: "typeof body === 'string' ? JSON.parse(body) : body",
    to: 'body',
    test: [tests('hooks'), 'is refused when only the request'],
  },
  {
    name: "a tool's hook is gated on its history, but not on the answer that called it",
    file: source('tool-hooks'),
    from: 'handles.map(',
    to: 'handles.slice(1).map(',
    test: [tests('hooks'), 'gets no input from an answer that prepareStep made stale'],
  },
  {
    name: "a tool's error passes in any run",
    file: source('tool-steps'),
    from: 'this.ids.has(caller) &&',
    to: '',
    test: [tests('reshaped'), 'error does not pass in another run'],
  },
  {
    name: 'a stored approval runs its tool again',
    file: source('tools'),
    from: 'noteEffects || outputSha256 !== undefined',
    to: 'noteEffects',
    test: [tests('effects'), 'generate a stored approval does not run its tool again'],
  },
  {
    name: 'a denial loses the result of an approved tool',
    file: source('prepare'),
    from: 'hasResults ? [last] : []',
    to: '[]',
    test: [tests('effects'), 'generate a refund that changes its own order is paid once'],
  },
  {
    name: 'a tool whose result was not stored leaves no note',
    file: source('drop-stale'),
    from: 'await RunSteps.of(run)',
    to: 'new RunSteps()',
    test: [tests('effects'), 'generate a note is left for an approved tool'],
  },
]
