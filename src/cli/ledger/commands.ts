import type { Command } from 'commander'

export function addLedgerCommands(_program: Command): void {}
