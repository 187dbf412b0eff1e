import type { Command } from 'commander'

export function addLedgerCommands(program: Command): void {
  program
    .command('audit')
    .description('check the store against its ledger, and the ledger against its signatures')
    .option(
      '--checkpoint <file>',
      'a checkpoint saved earlier, which the ledger must still begin with (repeatable)',
      (file: string, earlier: string[] = []) => [...earlier, file],
    )
    .option('--json', 'print JSON')
    .option('--config <file>', 'the configuration (default: source-recheck.yaml)')
    .action(async (options) => (await import('./audit.js')).audit(options))

  program
    .command('verify')
    .description("check a step's bundle offline, and show what it proves")
    .argument('<bundle>', 'a file with the reply of GET /v1/projects/PROJECT/steps/STEP/proof')
    .requiredOption('--key <key>', 'the verifier key itself, from GET /v1/projects/PROJECT/ledger/keys')
    .option('--json', 'print JSON')
    .action(async (file, options) => (await import('./verify.js')).verify(file, options))
}
