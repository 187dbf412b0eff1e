import { limits } from '../../../protocol/limits.js'
import { DESCRIBING_COLUMNS } from './rows.js'

/** Everything that changes how a value is written as text, and the bounds of one request. */
const settings = {
  TimeZone: 'UTC',
  DateStyle: 'ISO, YMD',
  IntervalStyle: 'iso_8601',
  extra_float_digits: '1',
  bytea_output: 'hex',
  lc_monetary: 'C',
  lc_numeric: 'C',
  lc_time: 'C',
  statement_timeout: limits.maxDeadlineMs,
  idle_in_transaction_session_timeout: 2 * limits.maxDeadlineMs,
  // The cursor is always read to its end.
  cursor_tuple_fraction: 1,
}

export const FIX_SETTINGS = `select ${Object.entries(settings)
  .map(([name, value]) => `set_config('${name}', '${value}', true)`)
  .join(', ')}`

export const WHO_AM_I = `
  select current_user::text as name, rolsuper or rolbypassrls as bypasses
  from pg_catalog.pg_roles where rolname = current_user`

const described = `'{${DESCRIBING_COLUMNS}}'::text[]`

/**
 * A cursor whose first row lists the ids and sizes, so that the gateway can refuse rows or make room for them before
 * it fetches the rest: the content of each row that is wanted, allowed and within the limit, in the same order.
 */
export const declareCursor = (query: string, wantedIdsMark: string): string => `
  declare found_rows no scroll cursor for
  with recheck_fields as materialized (
    select to_jsonb(recheck_query.*) as fields from (${query}) recheck_query limit ${2 * limits.maxGateSources + 1}
  ), recheck_rows as materialized (
    select row_number() over () as position, fields->>'id' as id, fields->>'revision' as revision,
           coalesce(fields->'allowed', 'true') in ('true', '1') as allowed,
           case when fields ? 'text' and fields - ${described} - 'text' = '{}' then fields->>'text'
                else (fields - ${described})::text end as body
    from recheck_fields
  ), recheck_sized as (
    select *, octet_length(convert_to(body, 'UTF8')) as size from recheck_rows
  )
  select body from (
    select 0 as position, coalesce(json_agg(json_build_object(
             'id', id, 'revision', revision, 'allowed', allowed, 'size', size) order by position), '[]')::text as body
    from recheck_sized
    union all
    select position, body from recheck_sized
    where allowed and size <= ${limits.maxSourceBytes} and id = any(${wantedIdsMark}::text[])
  ) recheck_results order by position`
