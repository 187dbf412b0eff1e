import type { Command } from 'commander'
import { ConfigError } from '../src/protocol/errors.js'
import { dialectOf } from '../src/store/database.js'
import { Refusal } from '../src/store/scrub/refusal.js'
import { scrub } from '../src/store/scrub/scrub.js'
import { backup } from './backup.js'
import { type MigrateOptions, migrate } from './migrate.js'
import { formatRows } from './output.js'
import { ProgressBar } from './progress.js'
import { withSqliteFile } from './source/file.js'
import { verify } from './verify.js'

const MAX_ID_BYTES = 1024

const MIGRATE_OUTCOMES = {
  migrated: 'Migrated and verified.',
  already_migrated: 'This migration has already run, and the source is unchanged. Nothing was written.',
  dry_run: 'Dry run: the migration would succeed. Nothing was written.',
}

type Printed<Options> = Options & { json?: boolean }

const print = ({ json }: { json?: boolean }, result: object, lines: string[]) =>
  console.log(json ? JSON.stringify(result) : lines.join('\n'))

function postgresUrl(value: string): string {
  if (dialectOf(value) !== 'postgres') throw new ConfigError('--target must be a postgres:// URL.')
  return value
}

function migrationId(value: string): string {
  if (value.trim() && Buffer.byteLength(value) <= MAX_ID_BYTES) return value
  throw new ConfigError(`--migration-id must not be empty, nor longer than ${MAX_ID_BYTES} bytes.`)
}

function withProgress<Result>(work: (progress: ProgressBar) => Promise<Result>): Promise<Result> {
  const progress = new ProgressBar()
  return work(progress).finally(() => progress.end())
}

async function runMigrate(options: Printed<MigrateOptions>): Promise<void> {
  const result = await withProgress((progress) => migrate(options, progress))
  print(options, result, [...formatRows(result.tables), MIGRATE_OUTCOMES[result.status]])
}

async function runVerify(options: Printed<{ source: string; target: string }>): Promise<void> {
  const result = await withProgress((progress) => verify(options, progress))
  const isSame = result.status === 'same'
  print(options, result, isSame ? [...formatRows(result.tables), 'Every value is the same.'] : result.differing)
  if (!isSame) throw new Refusal(`The source and the target differ in: ${result.differing.join(', ')}.`)
}

async function runScrub(options: Printed<{ database: string }>): Promise<void> {
  const { database } = options
  const report = await (dialectOf(database) === 'postgres' ? scrub(database) : withSqliteFile(database, scrub))
  const { droppedColumns, droppedWithThem, warnings } = report
  print(options, report, [
    droppedColumns.length > 0 ? `Erased ${droppedColumns.join(', ')}.` : 'No raw scope column is left.',
    ...(droppedWithThem.length > 0 ? [`Dropped with them: ${droppedWithThem.join(', ')}.`] : []),
  ])
  for (const warning of warnings) console.error(warning)
}

async function runBackup(options: Printed<{ source: string; output: string }>): Promise<void> {
  if (!options.output) throw new ConfigError('--output must not be empty.')
  await backup(options)
  print(options, { output: options.output }, [`Wrote ${options.output}.`])
}

export function addCommands(program: Command): void {
  const source = ['--source <file>', 'the SQLite store'] as const
  const target = ['--target <url>', 'the postgres:// URL; its password may be in PGPASSWORD'] as const
  program
    .command('migrate')
    .description('copy a SQLite store to an empty Postgres database, in one verified transaction')
    .requiredOption(...source)
    .requiredOption(...target, postgresUrl)
    .requiredOption('--migration-id <id>', 'any name; a second run with it writes nothing', migrationId)
    .option('--scrub', 'leave the raw scope columns behind')
    .option('--dry-run', 'do it all, then roll back')
    .action(runMigrate)
  program
    .command('verify')
    .description('compare a SQLite store with a Postgres one, value by value')
    .requiredOption(...source)
    .requiredOption(...target, postgresUrl)
    .action(runVerify)
  program
    .command('backup')
    .description('make a consistent copy of a SQLite store, also while it is served')
    .requiredOption(...source)
    .requiredOption('--output <file>', 'the copy, which must not exist')
    .action(runBackup)
  program
    .command('scrub')
    .description("erase the raw scope columns, and their bytes in the database's files")
    .requiredOption('--database <file-or-url>', 'a SQLite file or a postgres:// URL')
    .action(runScrub)
  for (const command of program.commands) command.option('--json', 'print the result as JSON')
}
