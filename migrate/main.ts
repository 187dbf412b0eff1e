#!/usr/bin/env node
import { createRequire } from 'node:module'
import { Command, CommanderError } from 'commander'
import { ConfigError } from '../src/protocol/errors.js'
import { Refusal } from '../src/store/scrub/refusal.js'
import { addCommands } from './commands.js'
import { withoutPasswords } from './output.js'

const { version } = createRequire(import.meta.url)('source-recheck/package.json') as { version: string }

// better-sqlite3 reads this when it opens its first database. Only a URI can open a file without a lock or a log.
process.env.SQLITE_USE_URI = '1'

const writeErr = (text: string) => void process.stderr.write(withoutPasswords(text, process.argv))

const program = new Command('storage-migrate')
  .description('Moves a source-recheck store from SQLite to Postgres, backs it up, and erases its raw scope columns.')
  .version(version)
  .configureOutput({ writeErr })
  .exitOverride()
addCommands(program)

async function run(): Promise<number> {
  try {
    await program.parseAsync()
    return 0
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2
    writeErr(`${error instanceof Error ? error.message : error}\n`)
    if (error instanceof Refusal) return 3
    return error instanceof ConfigError ? 2 : 1
  }
}

const streams = [process.stdout, process.stderr].map((stream) => stream.on('error', () => {}))
const exitCode = await run()
await Promise.all(streams.map((stream) => new Promise((written) => stream.write('', written))))
// A natural exit would close the source, and so change its files: see `keptOpen` in source/open.ts.
process.exit(exitCode)
