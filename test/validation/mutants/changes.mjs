// Ways to let a changed source pass that docs/strictness.md does not allow.
const passages = 'test/runmgr/passages.test.ts'
const property = ['test/validation/properties/passages.test.ts', 'a part is found exactly where']
const rereading = 'test/runmgr/rereading.test.ts'
const mutations = 'test/runmgr/mutations.test.ts'
const rereads = 'src/runmgr/gate/rereads.ts'

export const changes = [
  {
    name: 'a passage is found inside a longer line',
    file: 'src/extension/passages/lines.ts',
    from: 'isStart && (isEnd || end === bytes.length)',
    to: 'isStart || isEnd',
    test: property,
  },
  {
    name: 'a passage that stands twice gets a token',
    file: 'src/extension/passages/passages.ts',
    from: '?.length === 1',
    to: '?.length !== 0',
    test: property,
  },
  {
    name: "another item's passage is taken",
    file: 'src/runmgr/gate/compare.ts',
    from: 'recorded.inputSha256 === now.partHashes[part]',
    to: 'now.partHashes[part] !== undefined',
    test: [passages, "on sqlite an attempt's item passes"],
  },
  {
    name: 'what was recorded as exact passes by passage',
    file: 'src/runmgr/gate/requirements.ts',
    from: "match === 'exact' || current === 'access'",
    to: "current === 'access'",
    test: ['test/runmgr/passages.test.ts', 'the stricter of'],
  },
  {
    name: 'a call that did not respond catches up',
    file: rereads,
    from: "delivery === 'responded'",
    to: "delivery !== 'attempted'",
    test: [rereading, 'on sqlite a call that ends as'],
  },
  {
    name: 'only the last attempt must include the source',
    file: rereads,
    from: 'earlier.shared.get(key) === hash',
    to: 'key !== hash',
    test: [rereading, 'on sqlite a part of the source, or a call from before'],
  },
  {
    name: "another actor's old version is admitted",
    file: rereads,
    from: 'change !== undefined && isActors(holder)',
    to: 'change !== undefined && !!holder',
    test: [rereading, "on sqlite another actor's old version"],
  },
  {
    name: 'a rereading step relies on what an earlier one caught up on',
    file: rereads,
    from: 'own?.onChange ? [own] :',
    to: 'own?.onChange && !own ? [own] :',
    test: [rereading, 'on sqlite the next turn must reread too'],
  },
  {
    name: 'a deletion is admitted',
    file: rereads,
    from: "code === 'source_changed' && holder",
    to: 'code && holder',
    test: [rereading, 'on sqlite rights and deletions count'],
  },
  {
    name: 'catching up excuses every path',
    file: 'src/runmgr/gate/reach.ts',
    from: 'return walk(holder)',
    to: 'return caughtUp.has(holder)',
    test: [rereading, 'on sqlite a step that has caught up hides'],
  },
  {
    name: 'a mutation links what the origin hides',
    file: 'src/runmgr/reads/mutations.ts',
    from: 'missing.isRightConfirmed === true',
    to: 'missing.isRightConfirmed !== null',
    test: [mutations, 'on sqlite a source that is now hidden or missing'],
  },
  {
    name: 'a mutation can be ended twice',
    file: 'src/runmgr/reads/mutations.ts',
    from: 'if (hasGrown &&',
    to: 'if (!hasGrown &&',
    test: [mutations, 'on sqlite of two ends at once'],
  },
  {
    name: 'observe mode softens what the project enforces',
    file: 'src/runmgr/gate/mode.ts',
    from: '...parseEnforce(enforce)',
    to: '...parseEnforce(enforce).slice(1)',
    test: ['test/runmgr/observe.test.ts', 'on sqlite the reasons in'],
  },
]
