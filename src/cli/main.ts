#!/usr/bin/env node
import { createRequire } from 'node:module'
import { Command, CommanderError } from 'commander'
import { ConfigError } from '../protocol/errors.js'
import { addCommands } from './commands.js'
import { Exit, exitCodes } from './exit.js'

const manifest: Record<'version' | 'description', string> = createRequire(import.meta.url)(
  'source-recheck/package.json',
)

const program = new Command('source-recheck').description(manifest.description).version(manifest.version).exitOverride()
addCommands(program)

function report(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? exitCodes.done : exitCodes.usage
  const message = error instanceof Error ? error.message : String(error)
  if (message) console.error(message)
  if (error instanceof Exit) return error.exitCode
  return error instanceof ConfigError ? exitCodes.usage : exitCodes.failed
}

// A reader that has gone, as with `| head`, is no failure of the command.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})

try {
  await program.parseAsync()
} catch (error) {
  process.exitCode = report(error)
}
// A provider's module may have left a timer or a socket open, so exit once all output is written.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((written) => stream.write('', written))))
process.exit()
