// Ways to break the LangGraph adapter.
const source = (name) => `src/adapters/langgraph/${name}.ts`
const tests = (name) => `test/adapters/langgraph/${name}.test.ts`

export const langgraph = [
  {
    name: 'only the last writer of a reduced key counts',
    file: source('provenance'),
    from: "last?.channel === 'reduces') return handlesOf(writers)",
    to: "last?.channel === 'reduces') return handlesOf(writers.slice(-1))",
    test: [tests('reducers'), 'every writer counts for a reducer whose result is the last write'],
  },
  {
    name: 'a try does not inherit from the one that saved its checkpoint',
    file: source('saved-state'),
    from: 'if (tuple) await this.inherit(this.saversOf(tuple))',
    to: 'if (tuple) await this.inherit(this.saversOf(tuple).slice(0, 0))',
    test: [tests('saved-state'), 'with gate.compile an inner graph that stopped at a breakpoint keeps its reads'],
  },
  {
    name: "a hit in an inner graph's cache is let through",
    file: source('cache-watch'),
    from: 'if (hit !== undefined) this.refusal',
    to: "if (hit === '') this.refusal",
    test: [tests('saved-state'), 'with gate.compile a hit in the cache of an inner graph is refused'],
  },
  {
    name: 'an error handler forgets what the failed node read',
    file: source('compile'),
    from: '{ alsoUses, body:',
    to: '{ alsoUses: alsoUses.slice(0, 0), body:',
    test: [tests('compile'), 'an errorHandler writes with the lineage of the node that failed'],
  },
  {
    name: 'what an edge builds for a Send has no lineage',
    file: source('trace'),
    from: 'holding.length > 0 ? holding : state',
    to: 'holding',
    test: [tests('reducers'), 'with gate.compile a message that an edge builds for a Send'],
  },
  {
    name: 'an answer counts for a state that was never shown',
    file: source('node'),
    from: 'if (hasStrayAnswer) withholdAnswers(config)',
    to: 'if (hasStrayAnswer && pause) withholdAnswers(config)',
    test: [tests('nodes'), 'with gate.compile an approval does not count for another output'],
  },
  {
    name: 'the store hands out stale items',
    file: source('store'),
    from: '!dropped.some((use) => use.item === item)',
    to: '!dropped.some((use) => use.item === item && !use.stepId)',
    test: [tests('saved-state'), 'with gate.compile an item in the store is checked'],
  },
  {
    name: 'a node has written the typed messages that it hands on',
    file: source('writes'),
    from: '!(seen.isHandedOn(key, piece) || isAnswer(config, piece))',
    to: '!((key === null && seen.isHandedOn(key, piece)) || isAnswer(config, piece))',
    test: [tests('messages'), 'with gate.compile typed messages stay when a node hands'],
  },
  {
    name: 'a cut round leaves no note',
    file: source('stale-messages'),
    from: 'tools.length > 0 ? [noteMessage',
    to: 'tools.length < 0 ? [noteMessage',
    test: [tests('tools'), 'is paid once with noteEffects on the gate'],
  },
  {
    name: 'a repair repeats a tool',
    file: source('repair'),
    from: 'if (effects.size > 0) {',
    to: 'if (effects.size < 0) {',
    test: [tests('tools'), 'is not repeated by a repair (undefined)'],
  },
  {
    name: "a message's JSON is taken as typed",
    file: source('digest'),
    from: "('role' in value || 'type' in value)",
    to: "'content' in value",
    test: [tests('messages'), 'a human message that a node wrote as the JSON of a message'],
  },
  {
    name: 'a message that a reducer made is taken as typed',
    file: source('provenance'),
    from: '({ raw }) => raw',
    to: '({ raw }) => raw && !key',
    test: [tests('messages'), 'nor is one that a reducer made of a text'],
  },
  {
    name: 'a message from an ungated node without the channel is taken as typed',
    file: source('compile'),
    from: "{ lineage: readChannel(config, 'lineage') }",
    to: '{}',
    test: [tests('messages'), 'nor is one that an ungated node with an input schema of its own'],
  },
]
