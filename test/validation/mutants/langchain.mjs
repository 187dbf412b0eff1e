// Ways to break the LangChain adapter.
const source = (name) => `src/adapters/langchain/${name}.ts`
const tests = (name) => `test/adapters/langchain/${name}.test.ts`

export const langchain = [
  {
    name: 'the hooks of other middleware pass no gate',
    file: source('nodes'),
    from: "if (name !== '__start__') node.bound",
    to: "if (name !== '__start__' && !name.includes('.')) node.bound",
    test: [tests('middleware'), 'a summary is not made of a stale thread'],
  },
  {
    name: "the model is shown a tool's denial",
    file: source('nodes'),
    from: 'denialIn(error) || isNotFound(error) ?',
    to: 'isNotFound(error) ?',
    test: [tests('agent'), 'version v2 shows the model the error of a tool, and no denial'],
  },
  {
    name: 'a further try reaches the middleware inside without a gate',
    file: source('middleware'),
    from: 'tries++ > 0 || gatesFirstTry',
    to: 'tries++ < 0 || gatesFirstTry',
    test: [tests('middleware'), 'modelRetryMiddleware is denied before any middleware inside it'],
  },
  {
    name: 'a retry makes a message of a denial',
    file: source('middleware'),
    from: 'if (!denial) return result',
    to: 'if (!denial || tries > 0) return result',
    test: [tests('middleware'), 'modelRetryMiddleware is denied before any middleware inside it'],
  },
  {
    name: 'a tool runs late without a gate',
    file: source('middleware'),
    from: 'middleware === nextToTools',
    to: '!nextToTools',
    test: [tests('middleware'), 'a change during wrapToolCall stops what it wraps'],
  },
]
