import { limits } from '../../../protocol/limits.js'
import { TEXT_SETTINGS, useSettings } from './postgres-session.js'
import { DESCRIBING_COLUMNS } from './rows.js'

const described = `'{${DESCRIBING_COLUMNS}}'::text[]`

const ROW = 'to_jsonb(recheck_query.*)'

/** The positions of a cursor's own parameters, which follow the query's. */
export interface Marks {
  wantedIds: string
  /** A pattern for dates and times. If it is empty, no row has `timeless`. */
  times: string
  /** JSON: the session's settings, for a cursor that leaves them. */
  settings: string
}

/** When a cursor uses the fixed settings: to write the query's values as JSON, or to compute its columns too. */
export type Rendering = 'never' | 'for values' | 'for expressions'

/** Of a row's `forms`, the first decides whether it is allowed, and the last is its content. */
function renderedRows(query: string, rendering: Rendering, { settings }: Marks): string {
  if (rendering === 'never') return `select array[${ROW}] as forms from (${query}) recheck_query`
  const [enter, leave] = [useSettings(`'${JSON.stringify(TEXT_SETTINGS)}'`), useSettings(settings)]
  const asText = `jsonb_build_array(array[${enter}], ${ROW}, array[${leave}])->1`
  // Postgres moves a simple query's expressions to where they are used, unless an OFFSET stands in between.
  if (rendering === 'for values')
    return `select array[${asText}] as forms from (select * from (${query}) recheck_inner offset 0) recheck_query`
  return `select array[${ROW}, ${asText}] as forms from (${query}) recheck_query`
}

/**
 * A cursor whose first row lists the ids and sizes, so that the gateway can refuse rows or make room for them before
 * it fetches the rest: the content of each row that is wanted, allowed and within the limit, in the same order.
 */
export const declareCursor = (name: string, query: string, rendering: Rendering, marks: Marks): string => `
  declare ${name} no scroll cursor for
  with recheck_forms as materialized (
    ${renderedRows(query, rendering, marks)} limit ${2 * limits.maxGateSources + 1}
  ), recheck_rows as materialized (
    select row_number() over () as position, fields->>'id' as id, fields->>'revision' as revision,
           coalesce(rights->'allowed', 'true') in ('true', '1') as allowed,
           case when fields ? 'text' and fields - ${described} - 'text' = '{}' then fields->>'text'
                else (fields - ${described})::text end as body
    from (select forms[1] as rights, forms[cardinality(forms)] as fields from recheck_forms offset 0) recheck_fields
  ), recheck_sized as (
    select *, octet_length(convert_to(body, 'UTF8')) as size,
           concat(hashtextextended(revision, 0), ' ', hashtextextended(body, 0)) as digest
    from recheck_rows
  )
  select body from (
    select 0 as position, coalesce(json_agg(json_build_object(
             'id', id, 'revision', revision, 'allowed', allowed, 'size', size, 'digest', digest,
             'timeless', case when ${marks.times}::text <> '' then
               hashtextextended(regexp_replace(concat_ws(' | ', revision, body is null, body), ${marks.times}, '', 'gi'), 0)::text end
           ) order by position), '[]')::text as body
    from recheck_sized
    union all
    select position, body from recheck_sized
    where allowed and size <= ${limits.maxSourceBytes} and id = any(${marks.wantedIds}::text[])
  ) recheck_results order by position`
