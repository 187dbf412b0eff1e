// Questions over a folder of PDF, Word and Markdown files, while the files are edited and rights withdrawn.
// Run it with: node examples/documents/main.mjs
import { copyFile, cp, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createGateway } from 'source-recheck'
import { isDenied } from 'source-recheck/client'
import { Index } from './index.mjs'

const scratch = await mkdtemp(join(tmpdir(), 'documents-'))
const [root, access] = [join(scratch, 'folder'), join(scratch, 'access.json')]
const grant = (alice) => writeFile(access, JSON.stringify({ indexer: ['**'], alice }))
const replaceRefunds = (name) => copyFile(new URL(`edits/${name}`, import.meta.url), join(root, 'refunds.pdf'))
await cp(new URL('folder', import.meta.url), root, { recursive: true })
await grant(['**'])

const gateway = await createGateway({
  database: ':memory:',
  providers: { docs: { type: 'files', root, access, extract: true, match: 'passage' } },
})
const client = gateway.client()
const index = new Index()

// The index gets its text from the gateway, so that each chunk can be quoted.
async function indexFile(id) {
  const run = await client.run({ actor: 'indexer' })
  await run.step('index', { uses: [] }, async (step) => index.put(await step.read({ provider: 'docs', id })))
  await run.end()
}

// Stands in for a model.
const model = async ({ passages }) => passages.join(' ') || 'I find nothing on that.'

const run = await client.run({ actor: 'alice' })

async function ask(question) {
  const answer = await run.step('answer', { uses: [] }, async (step) => {
    // The gateway reads each hit as alice, and hands out only what still stands and she may read.
    const find = () => step.resolve({ sources: index.search(question) })
    let { items, rejected } = await find()
    const outdated = rejected.filter(({ code }) => code === 'source_changed')
    for (const { source } of outdated) {
      console.log(`The index is behind on ${source.id}, and reads it again.`)
      await indexFile(source.id)
    }
    if (outdated.length > 0) ({ items } = await find())
    const prompt = { question, passages: items.map(({ text }) => text) }
    return step.call({ prompt }, () => model(prompt))
  })
  console.log(`${question} ${answer.value}`)
  return answer
}

async function showAgain(name, answer) {
  try {
    await run.use(answer)
    console.log(`The answer on ${name} may be shown again.`)
  } catch (error) {
    if (!isDenied(error) || error.retryable) throw error
    console.log(`The answer on ${name} is denied: ${error.decision.reasons[0].code}.`)
  }
}

try {
  for (const id of await readdir(root)) await indexFile(id)
  const refunds = await ask('When is a refund paid?')
  const hotels = await ask('What may a hotel cost?')
  const salaries = await ask('What does a senior engineer earn?')

  console.log('\nSomeone fixes a typo in another paragraph of refunds.pdf.')
  await replaceRefunds('typo-fixed.pdf')
  await showAgain('refunds', refunds)
  await ask('When is a refund paid?')

  console.log('\nSomeone cuts the 30 days to 14.')
  await replaceRefunds('days-cut.pdf')
  await showAgain('refunds', refunds)
  await ask('When is a refund paid?')

  console.log('\nAlice loses the right to salaries.md.')
  await grant(['**', '!salaries.md'])
  await showAgain('salaries', salaries)
  await showAgain('hotels', hotels)
  await ask('What does a senior engineer earn?')
} finally {
  await gateway.close()
  await rm(scratch, { recursive: true })
}
