import type { Dialect } from '../database.js'
import { columnTypes } from './column-types.js'

export function records(dialect: Dialect): string[] {
  const { text, int, serial, strict, clustered, isHash } = columnTypes(dialect)
  return [
    `create table projects (
      id ${text} not null primary key,
      status ${text} not null check (status in ('active', 'archived')),
      mode ${text} not null check (mode in ('enforce', 'observe')),
      epoch ${int} not null,
      version ${int} not null default 0
    ) ${clustered}`,

    `create table api_keys (
      seq ${serial},
      id ${text} not null,
      key_sha256 ${text} not null,
      role ${text} not null check (role in ('viewer', 'engine', 'admin')),
      projects ${text},
      created_at ${int} not null
    ) ${strict}`,
    'create unique index api_keys_by_id on api_keys (id)',
    'create unique index api_keys_by_hash on api_keys (key_sha256)',

    `create table revocations (
      seq ${serial},
      id ${text} not null,
      project ${text} not null,
      actor ${text},
      provider ${text},
      source_id ${text},
      created_at ${int} not null,
      check ((actor is null) = (provider is not null) and (provider is null) = (source_id is null))
    ) ${strict}`,
    'create unique index revocations_by_id on revocations (id)',
    'create index revocations_in_order on revocations (project, seq)',
    'create index revocations_by_actor on revocations (project, actor) where actor is not null',
    'create index revocations_by_source on revocations (project, source_id) where source_id is not null',

    `create table runs (
      seq ${serial},
      uid ${text} not null,
      project ${text} not null,
      id ${text} not null,
      actor ${text} not null,
      origin ${text} not null check (origin in ('user', 'automated')),
      status ${text} not null check (status in ('running', 'ended', 'halted')),
      labels ${text} not null,
      step_count ${int} not null,
      discard_count ${int} not null,
      refusals ${text},
      created_at ${int} not null
    ) ${strict}`,
    'create unique index runs_by_uid on runs (uid)',
    'create unique index runs_by_id on runs (project, id)',
    'create index runs_in_order on runs (project, seq)',
    'create index runs_by_actor on runs (actor, project)',

    `create table steps (
      seq ${serial},
      uid ${text} not null,
      project ${text} not null,
      id ${text} not null,
      run ${text} not null,
      ordinal ${int} not null,
      name ${text} not null,
      status ${text} not null check (status in ('open', 'succeeded', 'failed', 'unbound', 'discarded')),
      epoch ${int} not null,
      request_sha256 ${text} not null,
      record_count ${int} not null,
      closed_after ${int},
      discard_no ${int},
      finish_sha256 ${text},
      output_sha256 ${text},
      cited ${int},
      cited_outside ${int},
      created_at ${int} not null
    ) ${strict}`,
    'create unique index steps_by_uid on steps (uid)',
    'create unique index steps_by_id on steps (project, id)',
    'create unique index steps_in_order on steps (run, ordinal)',
    'create index steps_by_name on steps (run, name, ordinal)',

    `create table edges (
      step ${text} not null,
      record ${int} not null,
      position ${int} not null,
      run ${text} not null,
      parent ${text},
      through_step ${int},
      through_discard ${int},
      fault ${text},
      primary key (step, record, position),
      check (parent is not null or fault is not null or (through_step is not null and through_discard is not null))
    ) ${clustered}`,
    'create index edges_by_parent on edges (parent) where parent is not null',
    'create index edges_by_watermark on edges (run, through_step) where through_step is not null',

    `create table context_manifests (
      uid ${text} not null primary key,
      project ${text} not null,
      id ${text} not null,
      step ${text} not null,
      record ${int} not null,
      delivery ${text} not null check (delivery in ('attempted', 'responded', 'failed', 'unknown')),
      prompt_sha256 ${text} not null,
      model ${text},
      user_input_sha256 ${text},
      request_sha256 ${text} not null,
      created_at ${int} not null
    ) ${strict}`,
    'create unique index context_manifests_by_id on context_manifests (project, id)',
    'create index context_manifests_by_step on context_manifests (step)',

    // These constraints are the receipt gate: no code path can store a source that could not be rechecked.
    `create table receipts (
      step ${text} not null,
      record ${int} not null,
      position ${int} not null,
      project ${text} not null,
      attempt ${text},
      kind ${text} not null,
      provider ${text} not null,
      source_id ${text} not null,
      match_mode ${text} not null,
      revision ${text},
      source_hash ${text},
      input_sha256 ${text},
      range_start ${int},
      range_end ${int},
      primary key (step, record, position),
      constraint receipt_kind check (kind in ('read', 'included', 'offered', 'evidence')),
      constraint receipt_match check (match_mode in ('exact', 'access')),
      constraint receipt_source check (provider <> '' and source_id <> ''),
      constraint receipt_revision check (kind = 'offered' or (revision is not null and revision <> '')),
      constraint receipt_source_hash check (kind = 'offered' or (${isHash('source_hash')})),
      constraint receipt_input_sha256 check (kind = 'offered' or (${isHash('input_sha256')})),
      constraint receipt_range check (
        (range_start is null) = (range_end is null) and range_start >= 0 and range_start < range_end
      )
    ) ${clustered}`,
    'create index receipts_by_source on receipts (source_id, provider, project, step)',

    `create table writes (
      step ${text} not null,
      record ${int} not null,
      provider ${text} not null,
      source_id ${text} not null,
      from_hash ${text},
      to_hash ${text},
      primary key (step, record)
    ) ${clustered}`,

    `create table decisions (
      seq ${serial},
      id ${text} not null,
      project ${text} not null,
      run ${text},
      run_id ${text},
      step_id ${text},
      action ${text} not null,
      verdict ${text} not null,
      consumer ${text} not null,
      checked_sources ${int} not null,
      duration_ms ${int} not null,
      details ${text} not null,
      created_at ${int} not null
    ) ${strict}`,
    'create unique index decisions_by_id on decisions (id)',
    'create index decisions_in_order on decisions (project, seq)',
    'create index decisions_by_run on decisions (run, seq)',
    "create index decisions_not_allowed on decisions (project, seq) where verdict <> 'allow'",

    `create table ledger_entries (
      seq ${serial},
      project ${text} not null,
      run ${text},
      body ${text},
      leaf ${text} not null,
      leaf_index ${int},
      created_at ${int} not null
    ) ${strict}`,
    'create index ledger_entries_by_run on ledger_entries (run, seq)',
  ]
}
