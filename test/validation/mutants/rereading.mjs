// Ways to break rereading and own edits in the client, the adapters and workflow files.
const inClient = (name) => `src/client/${name}.ts`
const inAiSdk = (name) => `src/adapters/ai-sdk/${name}.ts`
const inGraph = (name) => `src/adapters/langgraph/${name}.ts`
const CLIENT = 'test/client/rereading.test.ts'
const AI_SDK = 'test/adapters/ai-sdk/rereading.test.ts'
const GRAPH = 'test/adapters/langgraph/rereading.test.ts'
const AGENT = 'test/adapters/langchain/rereading.test.ts'
const WORKFLOW = 'test/wfcompile/changes.test.ts'

export const rereading = [
  {
    name: 'an attempt includes what did not fit its prompt',
    file: inClient('reads'),
    from: 'noteRead(shown)',
    to: 'noteRead(items)',
    test: [CLIENT, 'calls no model if it has no room for them'],
  },
  {
    name: 'a step in the body of a rereading one does not list what is implied',
    file: inClient('step'),
    from: 'claimAll(options.implied ?? [])',
    to: 'claimAll([])',
    test: [CLIENT, 'hands what is implied to the steps in its body'],
  },
  {
    name: 'what a rereading step recalled is lost',
    file: inClient('step'),
    from: '    await lineage.addRecalled()\n',
    to: '',
    test: [CLIENT, 'keeps what it recalled before it caught up, when it ends'],
  },
  {
    name: "a note's delimiter does not depend on its text",
    file: inClient('change-note'),
    from: '({ provider, id, text }) => [provider, id, text]',
    to: '({ provider, id }) => [provider, id]',
    test: [CLIENT, 'no text can close its own delimiters'],
  },
  {
    name: 'an answer that reread stands for its history anywhere',
    file: inAiSdk('history'),
    from: '(rereads && bound',
    to: '((rereads || uses) && bound',
    test: [AI_SDK, 'an answer that reread does not stand for its history'],
  },
  {
    name: 'a tool is handed the outdated messages',
    file: inAiSdk('caller'),
    from: '{ ...options, messages: [] }',
    to: '{ ...options }',
    test: [AI_SDK, 'is not handed the outdated messages'],
  },
  {
    name: 'a context takes outdated text to a tool',
    file: inAiSdk('prepare'),
    from: 'hasNewContext ? uses : []',
    to: 'hasNewContext ? [handle] : []',
    test: [AI_SDK, 'a context that a hook made of the old messages denies the tools'],
  },
  {
    name: 'a round that was cut from the uses stays in the prompt',
    file: inAiSdk('admission'),
    from: 'withoutRounds(run, rounds, stale, session)',
    to: 'withoutRounds(run, rounds, new Set(), session)',
    test: [AI_SDK, 'the call cuts what the user may no longer read'],
  },
  {
    name: 'a node that reread stands for its ancestors anywhere',
    file: inGraph('compact'),
    from: 'rereads || !value.rereads',
    to: 'rereads || value',
    test: [GRAPH, 'is denied after a rereading node that adds its answer'],
  },
  {
    name: 'a node that hands messages back stands for them',
    file: inGraph('provenance'),
    from: 'isBaseMessage(piece) || (hasReread',
    to: '(hasReread',
    test: [GRAPH, 'a summary keeps its lineage when a later node hands the whole list back'],
  },
  {
    name: 'a rereading node makes a value current by handing it back',
    file: inGraph('provenance'),
    from: '(hasReread && mayQuote(piece))',
    to: '(hasReread && mayQuote(piece) && !key)',
    test: [GRAPH, 'a value that a rereading node only hands back stays outdated'],
  },
  {
    name: 'a prompt without the note catches up',
    file: inGraph('rereading'),
    from: 'if (isLeftOut) throw',
    to: 'if (isLeftOut && !text) throw',
    test: [GRAPH, 'a prompt that leaves the note out is refused'],
  },
  {
    name: 'a rereading node takes an answer to what has changed',
    file: inGraph('node'),
    from: "consumer: consumer ?? (pause && 'resume'),",
    to: "consumer: consumer ?? (pause && !task.onChange ? 'resume' : undefined), onChange: task.onChange,",
    test: [GRAPH, 'the answer to an interrupt in a rereading node is denied'],
  },
  {
    name: 'a hook is not shown the last message if that is outdated',
    file: inGraph('views'),
    from: 'rounds.slice(-1)',
    to: 'rounds.slice(0, 0)',
    test: [AGENT, 'a hook is denied if the last message is outdated'],
  },
  {
    name: 'a middleware keeps the note from the model',
    file: 'src/adapters/langchain/middleware.ts',
    from: 'handler({ ...request, messages })',
    to: 'handler(request)',
    test: [AGENT, 'a middleware sees the note, and cannot keep it from the model'],
  },
  {
    name: 'a further try catches up on what its note does not hold',
    file: inGraph('rereading'),
    from: '!== text) await',
    to: '=== null) await',
    test: [AGENT, 'a failed call is tried again with the note'],
  },
  {
    name: 'an edit denies the tool call beside it',
    file: inClient('edits'),
    from: '      await mutationsEnded(more)\n',
    to: '      await mutationsEnded([])\n',
    test: [AGENT, 'an edit does not deny a tool call beside it'],
  },
  {
    name: 'every activity rereads if one does',
    file: 'src/adapters/temporal/workflow.ts',
    from: 'onChange[name]',
    to: 'Object.values(onChange)[0]',
    test: ['test/adapters/temporal-changes.test.ts', 'an activity that is named in onChange rereads, and no other'],
  },
  {
    name: 'a resume lets a change through if any one step rereads it',
    file: 'src/wfcompile/recover.ts',
    from: 'all.every(',
    to: 'all.some(',
    test: [WORKFLOW, 'would hand a tool the old text'],
  },
  {
    name: 'a resume does not check what a step is yet to reread',
    file: 'src/wfcompile/recover.ts',
    from: 'listed.add(used)',
    to: 'listed.has(used)',
    test: [WORKFLOW, 'would reread what is forbidden'],
  },
]
