import type { Command } from 'commander'

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value]

export function addProviderCommands(program: Command): void {
  program
    .command('doctor')
    .description('say whether the configuration, the store and each provider are ready, and how to fix what is not')
    .option('--actor <actor>', 'ask the providers as this actor', 'doctor')
    .option('--json', 'print JSON')
    .option('--config <file>', 'the configuration (default: source-recheck.yaml)')
    .action(async (options) => (await import('./doctor.js')).doctor(options))

  program
    .command('check-provider')
    .description('check that a provider keeps the protocol; it only reads')
    .argument('<provider>', 'a name in the configuration, the path of a module, or the URL of an HTTP provider')
    .requiredOption('--actor <actor>', 'an actor who may read every --id')
    .requiredOption('--id <id>', 'a source that exists (repeatable; give two or more)', collect)
    .option('--forbidden-actor <actor>', 'an actor who may read no --id')
    .option('--project <id>', 'the project to ask for (default: default)')
    .option('--json', 'print JSON')
    .option('--config <file>', 'the configuration (default: source-recheck.yaml)')
    .action(async (provider, options) => (await import('./check-provider.js')).checkProviderCommand(provider, options))
}
