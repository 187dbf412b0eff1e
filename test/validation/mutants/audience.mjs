// Ways to show an output to someone who may not see it.
const gateway = 'test/runmgr/audience.test.ts'
const client = 'test/client/audience.test.ts'

export const audience = [
  {
    name: "a step's audience does not bind its later work",
    file: 'src/runmgr/request/members.ts',
    from: 'return [...bound, ...named.filter(',
    to: 'return [...named, ...named.filter(',
    test: [gateway, "on sqlite binds a step's evidence"],
  },
  {
    name: 'an erased member is passed over',
    file: 'src/runmgr/gate/run-checks.ts',
    from: 'if (actor === null) return {',
    to: 'if (actor === null) return id ? [] : {',
    test: [gateway, 'on sqlite whose member is erased'],
  },
  {
    name: "a member's missing source counts as the actor's own deletion",
    file: 'src/runmgr/gate/compare.ts',
    from: "(code === 'source_missing' && !isRightConfirmed)",
    to: 'false',
    test: [gateway, 'on sqlite passes an own edit'],
  },
  {
    name: 'a reread excuses an old version under an audience',
    file: 'src/runmgr/gate/rereads.ts',
    from: 'othersOf(state).length > 0',
    to: 'false',
    test: [gateway, 'on sqlite is not shown an old version'],
  },
  {
    name: "a member's own text is not compared",
    file: 'src/runmgr/reads/audience.ts',
    from: 'probe.content && differsByActor(context, probe)',
    to: 'false',
    test: [gateway, 'must serve a member the same'],
  },
  {
    name: 'a nested step does not take on the audience',
    file: 'src/client/step.ts',
    from: 'audienceOf(options.audience, outer)',
    to: 'audienceOf(options.audience)',
    test: [client, "embedded a step's audience binds an inner step"],
  },
  {
    name: 'an outer step reads for an audience unchecked',
    file: 'src/client/reads.ts',
    from: 'if (rejected[0]) throw',
    to: 'if (rejected[0] && rejected[1]) throw',
    test: [client, "embedded a step's audience binds an outer step's read"],
  },
]
