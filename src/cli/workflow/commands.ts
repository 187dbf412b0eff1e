import type { Command } from 'commander'

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value]

const withSharedOptions = (command: Command): Command =>
  command
    .option('--model-command <command>', 'a shell command that reads the prompt and prints the answer')
    .option('--model-url <url>', 'an OpenAI-compatible endpoint; its key is read from SOURCE_RECHECK_MODEL_KEY')
    .option('--model <name>', 'the model to ask at --model-url')
    .option('--config <file>', 'the configuration file')
    .option('--json', 'print the outcome as JSON')

export function addWorkflowCommands(program: Command): void {
  const run = program
    .command('run')
    .description('Run a workflow file')
    .argument('<workflow>', 'the workflow file')
    .requiredOption('--state <file>', 'the state file to make')
    .requiredOption('--actor <actor>', 'whose rights count')
    .option('--input <name=value>', 'a value for {{inputs.NAME}}; may be repeated', collect)
    .option('--project <id>', 'the project', 'default')
  withSharedOptions(run).action(async (workflow, flags) => (await import('./actions.js')).run(workflow, flags))

  const resume = program
    .command('resume')
    .description('Go on with a workflow, after rechecking its sources')
    .requiredOption('--state <file>', 'the state file of the run')
    .option('--approve', 'grant the approvals that were shown')
    .option('--repair', 'run the stale steps again')
    .option('--retry <step>', 'run a tool of unknown outcome again', collect)
    .option('--skip <step>', 'take a tool of unknown outcome as done', collect)
  withSharedOptions(resume).action(async (flags) => (await import('./actions.js')).resume(flags))
}
