import { type Command, Option } from 'commander'

export function addExplainCommands(program: Command): void {
  program
    .command('explain')
    .description('say why something was denied, who else is hit, and what to do')
    .argument('<id>', 'of a run, a step or a decision')
    .option('--project <id>', 'the project', 'default')
    .addOption(new Option('--kind <kind>', 'for an id that names several things').choices(['run', 'step', 'decision']))
    .addOption(new Option('--json', 'print JSON').conflicts('mermaid'))
    .option('--mermaid', 'print a Mermaid flowchart')
    .option('--config <file>', 'the configuration (default: source-recheck.yaml)')
    .action(async (id, options) => (await import('./explain.js')).printExplanation(id, options))
}
