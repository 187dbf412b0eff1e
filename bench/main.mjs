// npm run bench [-- NAME… STORE…]
import { availableParallelism, cpus } from 'node:os'
import { chain } from './gate/chain.mjs'
import { chat } from './gate/chat.mjs'
import { extract } from './gate/extract.mjs'
import { passages } from './gate/passages.mjs'
import { long, step, trips } from './gate/release.mjs'
import { rights } from './gate/rights.mjs'
import { length, size } from './gate/scale.mjs'
import { throughput } from './gate/throughput.mjs'
import { endurance, limits } from './stress/memory.mjs'
import { overload } from './stress/overload.mjs'
import { silence } from './stress/silence.mjs'
import { Rig } from './support/rig.mjs'

const benchmarks = {
  throughput,
  chain,
  long,
  step,
  trips,
  chat,
  rights,
  extract,
  passages,
  length,
  size,
  silence,
  endurance,
  limits,
  overload,
}
const stores = ['sqlite', 'postgres']

const asked = process.argv.slice(2)
const unknown = asked.find((word) => !Object.hasOwn(benchmarks, word) && !stores.includes(word))
if (unknown) {
  console.error(`${unknown} is none of: ${[...Object.keys(benchmarks), ...stores].join(', ')}`)
  process.exit(2)
}
const chosen = (all) => (all.some((word) => asked.includes(word)) ? all.filter((word) => asked.includes(word)) : all)

console.log(`Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0].model}\n`)
for (const name of chosen(Object.keys(benchmarks))) {
  for (const store of chosen(stores)) await Rig.use((rig) => benchmarks[name](rig, store))
}
