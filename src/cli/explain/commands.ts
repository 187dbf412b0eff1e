import type { Command } from 'commander'

export function addExplainCommands(_program: Command): void {}
