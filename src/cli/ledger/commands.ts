import type { Command } from 'commander'

export function addLedgerCommands(program: Command): void {
  program
    .command('verify')
    .description("check a step's bundle offline, and show what it proves")
    .argument('<bundle>', 'a file with the reply of GET /v1/projects/PROJECT/steps/STEP/proof')
    .requiredOption('--key <key>', 'the verifier key itself, from GET /v1/projects/PROJECT/ledger/keys')
    .option('--json', 'print JSON')
    .action(async (file, options) => (await import('./verify.js')).verify(file, options))
}
