import { type Command, Option } from 'commander'

const CONFIG_OPTION = ['--config <file>', 'the configuration (default: source-recheck.yaml)'] as const

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value]

const withWorkflowOptions = (command: Command): Command =>
  command
    .option('--model-command <command>', 'a shell command that reads the prompt and prints the answer')
    .option('--model-url <url>', 'an OpenAI-compatible endpoint; its key is read from SOURCE_RECHECK_MODEL_KEY')
    .option('--model <name>', 'the model to ask at --model-url')
    .option('--config <file>', 'the configuration file')
    .option('--json', 'print the outcome as JSON')

/** Each command loads its own code, so that none waits for the others'. */
export function addCommands(program: Command): void {
  program
    .command('demo')
    .description('watch an output be allowed, then denied, on a real gateway in a temporary folder')
    .option('--keep', 'stay up afterwards, with the console on the data of the demo')
    .option('--port <number>', 'the port to listen on (default: any free one)')
    .action(async (options) => (await import('./demo/demo.js')).demo(options))

  program
    .command('init')
    .description('write a configuration to start from')
    .argument('[folder]', 'where to write it', '.')
    .action(async (folder) => (await import('./init.js')).init(folder))

  program
    .command('serve')
    .description('serve the HTTP API and the console')
    .option('--listen <address>', "HOST:PORT, in place of the configuration's")
    .option('--stop-with-stdin', 'stop when standard input ends, as it does when the starting program dies')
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

  const run = program
    .command('run')
    .description('Run a workflow file')
    .argument('<workflow>', 'the workflow file')
    .requiredOption('--state <file>', 'the state file to make')
    .requiredOption('--actor <actor>', 'whose rights count')
    .option('--input <name=value>', 'a value for {{inputs.NAME}}; may be repeated', collect)
    .option('--project <id>', 'the project', 'default')
  withWorkflowOptions(run).action(async (workflow, flags) =>
    (await import('./workflow/actions.js')).run(workflow, flags),
  )

  const resume = program
    .command('resume')
    .description('Go on with a workflow, after rechecking its sources')
    .requiredOption('--state <file>', 'the state file of the run')
    .option('--approve', 'grant the approvals that were shown')
    .option('--as <actor>', 'the person who is shown the approvals, and who approves')
    .option('--repair', 'run the stale steps again')
    .option('--retry <step>', 'run a tool of unknown outcome again', collect)
    .option('--skip <step>', 'take a tool of unknown outcome as done', collect)
  withWorkflowOptions(resume).action(async (flags) => (await import('./workflow/actions.js')).resume(flags))

  program
    .command('explain')
    .description('say why something was denied, who else is hit, and what to do')
    .argument('<id>', 'of a run, a step or a decision')
    .option('--project <id>', 'the project', 'default')
    .addOption(new Option('--kind <kind>', 'for an id that names several things').choices(['run', 'step', 'decision']))
    .addOption(new Option('--json', 'print JSON').conflicts('mermaid'))
    .option('--mermaid', 'print a Mermaid flowchart')
    .option(...CONFIG_OPTION)
    .action(async (id, options) => (await import('./explain/explain.js')).printExplanation(id, options))

  program
    .command('incidents')
    .description('report the edits, lost rights and outages of a period, and what each hit')
    .option('--project <id>', 'the project', 'default')
    .option('--since <time>', 'a date, a time, or an age such as 12h or 30d (default: 7 days before --until)')
    .option('--until <time>', 'the same (default: now)')
    .option('--reason <code>', 'count only this reason')
    .option('--provider <name>', 'count only this provider')
    .option('--max-decisions <number>', 'how many decisions with a fault to read, newest first (default: 5000)')
    .option('--json', 'print JSON')
    .option(...CONFIG_OPTION)
    .action(async (options) => (await import('./incidents.js')).printIncidents(options))

  program
    .command('doctor')
    .description('say whether the configuration, the store and each provider are ready, and how to fix what is not')
    .option('--actor <actor>', 'ask the providers as this actor', 'doctor')
    .option('--json', 'print JSON')
    .option(...CONFIG_OPTION)
    .action(async (options) => (await import('./providers/doctor.js')).doctor(options))

  program
    .command('check-provider')
    .description('check that a provider keeps the protocol; it only reads')
    .argument('<provider>', 'a name in the configuration, the path of a module, or the URL of an HTTP provider')
    .requiredOption('--actor <actor>', 'an actor who may read every --id')
    .requiredOption('--id <id>', 'a source that exists (repeatable; give two or more)', collect)
    .option('--forbidden-actor <actor>', 'an actor who may read no --id')
    .option('--project <id>', 'the project to ask for (default: default)')
    .option('--json', 'print JSON')
    .option(...CONFIG_OPTION)
    .action(async (provider, options) =>
      (await import('./providers/check-provider.js')).checkProviderCommand(provider, options),
    )

  program
    .command('audit')
    .description('check the store against its ledger, and the ledger against its signatures')
    .option(
      '--checkpoint <file>',
      'a checkpoint saved earlier, which the ledger must still begin with (repeatable)',
      collect,
    )
    .option('--json', 'print JSON')
    .option(...CONFIG_OPTION)
    .action(async (options) => (await import('./ledger/audit.js')).audit(options))

  program
    .command('verify')
    .description("check a step's bundle offline, and show what it proves")
    .argument('<bundle>', 'a file with the reply of GET /v1/projects/PROJECT/steps/STEP/proof')
    .requiredOption('--key <key>', 'the verifier key itself, from GET /v1/projects/PROJECT/ledger/keys')
    .option('--json', 'print JSON')
    .action(async (file, options) => (await import('./ledger/verify.js')).verify(file, options))
}
