import type { Command } from 'commander'

export function addDemoCommands(program: Command): void {
  program
    .command('demo')
    .description('watch an output be allowed, then denied, on a real gateway in a temporary folder')
    .option('--keep', 'stay up afterwards, with the console on the data of the demo')
    .option('--port <number>', 'the port to listen on (default: any free one)')
    .action(async (options) => (await import('./demo.js')).demo(options))
}
