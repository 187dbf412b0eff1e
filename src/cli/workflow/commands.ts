import type { Command } from 'commander'

export function addWorkflowCommands(_program: Command): void {}
