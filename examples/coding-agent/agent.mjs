// A coding agent edits a file twice and goes on. Someone else's edit stops it, and it starts again from that edit.
// Run it with: node examples/coding-agent/agent.mjs
import { appendFile, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createGateway } from 'source-recheck'
import { isDenied } from 'source-recheck/client'

const root = await mkdtemp(join(tmpdir(), 'coding-agent-'))
const source = { provider: 'code', id: 'greet.js' }
const file = join(root, source.id)
await writeFile(file, "var greeting = 'helo'\n")

const gateway = await createGateway({
  database: ':memory:',
  providers: { code: { type: 'files', root, writable: true } },
})
const run = await gateway.client().run({ actor: 'alice' })

// Stands in for a model.
const model = async ({ code, from, to }) => code.replace(from, to)

// `uses: 'all'`: the conversation still holds every version that an earlier turn read.
const edit = (from, to) =>
  run.step('edit', { uses: 'all' }, async (step) => {
    const prompt = { code: (await step.read(source)).text, from, to }
    const edited = await step.call({ prompt }, () => model(prompt))
    await step.write(source, edited, () => writeFile(file, edited))
    console.log(`The agent changes ${from} to ${to}.`)
    return edited
  })

const commit = () => run.step('commit', { uses: 'all', consumer: 'tool' }, () => console.log('Allowed: it commits.'))

try {
  await edit('helo', 'hello')
  await edit('var', 'const')
  await commit()

  await appendFile(file, "var farewell = 'bye'\n")
  console.log('Someone else edits the file.')
  await commit().catch(async (error) => {
    if (!isDenied(error) || error.retryable) throw error
    const [{ code, source }] = error.decision.reasons
    console.log(`Denied: ${code} (${source.id}). The agent forgets those turns, and reads the file again.`)
    await run.repair(error)
    await edit('var', 'const')
    await commit()
  })
  process.stdout.write(`\n${await readFile(file, 'utf8')}`)
} finally {
  await gateway.close()
  await rm(root, { recursive: true })
}
