import { keyFilesOf } from '../../gateway/open.js'
import { type AuditReport, audit as auditStore, projectIn } from '../../ledger/audit/audit.js'
import type { NamedCheckpoint } from '../../ledger/audit/tree.js'
import { ConfigError } from '../../protocol/errors.js'
import { inFile, loadConfig } from '../config.js'
import { Exit, exitCodes } from '../exit.js'
import { withStore } from '../store.js'
import { printable, readSaved } from './files.js'

function readCheckpoint(file: string): NamedCheckpoint {
  // A shell's $(...) drops the last newline, and an editor may add one.
  const note = `${readSaved(file).trim()}\n`
  if (projectIn(note)) return { name: `the checkpoint in ${file}`, note }
  throw new ConfigError(`${file} is not a checkpoint. Save the reply of GET /v1/projects/PROJECT/ledger/checkpoint.`)
}

function* linesOf({ ledgers, findings, findingCount }: AuditReport): Generator<string> {
  for (const { project, entries, sealed, signed, root } of ledgers)
    yield `${project}: entries ${entries}, sealed ${sealed}, signed ${signed}, root ${root}`
  for (const { project, table, detail } of findings)
    yield `FAULT ${project ? `in ${project}, ` : ''}${table}: ${detail}`
  if (findingCount > findings.length) yield `... and ${findingCount - findings.length} more`
  if (findingCount === 0) yield 'The audit passed.'
}

export async function audit(options: { config?: string; checkpoint?: string[]; json?: boolean }): Promise<void> {
  const config = loadConfig(options.config)
  const saved = (options.checkpoint ?? []).map(readCheckpoint)
  const keyFiles = keyFilesOf(config)
  const report = await withStore(config, (store) => inFile(config, auditStore(store, { keyFiles, saved })))
  const { findingCount, findings } = report
  if (options.json) console.log(JSON.stringify({ passed: findingCount === 0, ...report }))
  else console.log([...linesOf(report)].map(printable).join('\n'))
  if (!findings[0]) return
  const { table, detail } = findings[0]
  throw new Exit(exitCodes.refused, printable(`The audit failed. Fault 1 of ${findingCount}, in ${table}: ${detail}`))
}
