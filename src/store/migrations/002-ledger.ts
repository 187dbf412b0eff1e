import type { Dialect } from '../database.js'
import { columnTypes } from './column-types.js'

export function ledger(dialect: Dialect): string[] {
  const { text, int, serial, strict, clustered } = columnTypes(dialect)
  return [
    'create index ledger_entries_unsealed on ledger_entries (project, seq) where leaf_index is null',
    'create unique index ledger_entries_sealed on ledger_entries (project, leaf_index) where leaf_index is not null',
    'create index ledger_entries_of_project on ledger_entries (project, seq) where run is null',

    `create table ledger_heads (
      project ${text} not null primary key,
      size ${int} not null,
      root ${text} not null,
      signed_size ${int} not null,
      checkpoint ${text}
    ) ${strict}`,

    `create table ledger_nodes (
      project ${text} not null,
      level ${int} not null,
      position ${int} not null,
      hash ${text} not null,
      primary key (project, level, position)
    ) ${clustered}`,

    `create table erasures (
      run ${text} not null primary key,
      project ${text} not null
    ) ${clustered}`,

    "create index runs_running on runs (seq) where status = 'running'",
    "create index runs_halted on runs (seq) where status = 'halted'",

    `create table watch_sweeps (scheduled_at ${int} not null primary key) ${clustered}`,

    `create table watch_runs (
      run ${text} not null primary key,
      faults ${text} not null,
      halt_told ${int} not null
    ) ${strict}`,

    `create table watch_messages (
      seq ${serial},
      id ${text} not null,
      run ${text} not null,
      payload ${text} not null,
      tries ${int} not null,
      due_at ${int} not null
    ) ${strict}`,
    'create index watch_messages_due on watch_messages (due_at, seq)',
    'create index watch_messages_by_run on watch_messages (run)',
  ]
}
