// Ways to break the Temporal adapter.
const source = (name) => `src/adapters/temporal/${name}.ts`
const tests = 'test/adapters/temporal.test.ts'

export const temporal = [
  {
    name: "a try that goes on from a heartbeat loses the earlier tries' reads",
    file: source('tries'),
    from: 'tries.map(({ id }) => ({ stepId: id, unfinished: true }))',
    to: '[]',
    test: [tests, 'has the candidates of one that never ended'],
  },
  {
    name: 'a heartbeat of no known try is trusted',
    file: source('tries'),
    from: "[unknownHandle('heartbeat')]",
    to: "[unknownHandle('heartbeat')].slice(1)",
    test: [tests, 'is denied if no earlier try is known'],
  },
  {
    name: 'a heartbeat goes out although its sources were not recorded',
    file: source('tries'),
    from: 'step.flush()',
    to: 'step.flush().catch(ignore)',
    test: [tests, 'gets no details whose sources could not be recorded'],
  },
  {
    name: 'a bare value passes as an argument',
    file: source('arguments'),
    from: 'uses.push(unknownHandle(place))',
    to: 'unknownHandle(place)',
    test: [tests, 'provenance_unknown'],
  },
  {
    name: 'nested bytes are mangled',
    file: source('wire'),
    from: '|| Object.values(value).some(holdsBytes))',
    to: ')',
    test: [tests, 'bytes are refused, not mangled'],
  },
  {
    name: 'a repair repeats an activity that must run once',
    file: source('repair'),
    from: 'once.includes(name)',
    to: 'once.slice(1).includes(name)',
    test: [tests, 'a repair does not repeat an activity that is listed in once'],
  },
]
