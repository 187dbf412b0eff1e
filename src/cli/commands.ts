import type { Command } from 'commander'

const CONFIG_OPTION = ['--config <file>', 'the configuration (default: source-recheck.yaml)'] as const

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value]

/** Each command loads its own code, so that none waits for the others'. */
export function addGatewayCommands(program: Command): void {
  program
    .command('init')
    .description('write a configuration to start from')
    .argument('[folder]', 'where to write it', '.')
    .action(async (folder) => (await import('./init.js')).init(folder))

  program
    .command('serve')
    .description('serve the HTTP API and the console')
    .option(...CONFIG_OPTION)
    .action(async (options) => (await import('./serve.js')).serve(options))

  const keys = program.command('keys').description('make, list and delete API keys')
  keys
    .command('create')
    .description('make a key, and print it once')
    .requiredOption('--role <role>', 'viewer, engine or admin')
    .option('--project <id>', 'limit the key to this project (repeatable)', collect)
    .option('--json', 'print JSON')
    .option(...CONFIG_OPTION)
    .action(async (options) => (await import('./keys.js')).createKey(options))
  keys
    .command('list')
    .description('list keys, without their secrets')
    .option('--json', 'print JSON')
    .option(...CONFIG_OPTION)
    .action(async (options) => (await import('./keys.js')).listKeys(options))
  keys
    .command('delete')
    .description('delete a key')
    .argument('<id>', 'as "keys list" shows it')
    .option(...CONFIG_OPTION)
    .action(async (id, options) => (await import('./keys.js')).deleteKey(id, options))
}
