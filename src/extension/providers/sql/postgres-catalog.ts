import type { Run } from './postgres-session.js'
import type { Name, References } from './sql-text.js'

export interface Relation {
  name: string
  kind: 'table' | 'view' | 'materialized view'
  owner: string
  definition: string | null
  isInvoker: boolean
  isEnabled: boolean
  hasPolicies: boolean
  /** A parent or child table with row-level security. */
  protectedRelative: string | null
  isReaderExempt: boolean
  /** The conditions of the permissive policies that apply to the reader but not to the actor. */
  widerPolicies: string[]
  /** A restrictive policy applies to the actor but not to the reader. */
  skipsRestriction: boolean
  /** A policy `using (true)` applies to the reader, and leaves the table's other policies without effect. */
  isOverridden: boolean
}

export interface Routine {
  name: string
  /** Without its schema and arguments. */
  bareName: string
  owner: string
  isDefiner: boolean
  returnsRows: boolean
  hasOwnPath: boolean
  /** `null` for a language that is not SQL or PL/pgSQL. */
  body: string | null
}

const NAMES = 'json_to_recordset($1::text::json) as wanted(schema text, name name)'

const appliesTo = (role: string) =>
  `exists (select from unnest(p.polroles) r where case r when 0 then true else pg_has_role(${role}, r, 'usage') end)`

const READ_POLICIES = "pg_catalog.pg_policy p where p.polrelid = c.oid and p.polcmd in ('r', '*')"

// $2: look in every schema; $3: also take each table with row-level security; $4: the reader; $5: the actor's role.
const RELATIONS = `
  with found as (
    select c.oid from ${NAMES}
    join pg_catalog.pg_class c on c.relname = wanted.name
    join pg_catalog.pg_namespace n on n.oid = c.relnamespace
    where coalesce(n.nspname = wanted.schema, $2::text::bool or pg_table_is_visible(c.oid))
      and n.nspname not in ('pg_catalog', 'information_schema')
    union select oid from pg_catalog.pg_class where $3::text::bool and relrowsecurity
  )
  select c.oid::regclass::text as name, pg_get_userbyid(c.relowner)::text as owner,
    case c.relkind when 'v' then 'view' when 'm' then 'materialized view' else 'table' end as kind,
    case when c.relkind in ('v', 'm') then pg_get_viewdef(c.oid) end as definition,
    exists (select from pg_options_to_table(c.reloptions)
            where case option_name when 'security_invoker' then option_value::bool end) as "isInvoker",
    c.relrowsecurity as "isEnabled",
    exists (select from ${READ_POLICIES}) as "hasPolicies",
    (with recursive parents(oid) as (
       select c.oid union select inhparent from pg_catalog.pg_inherits join parents on inhrelid = parents.oid
     ), children(oid) as (
       select c.oid union select inhrelid from pg_catalog.pg_inherits join children on inhparent = children.oid
     )
     select k.oid::regclass::text from (table parents union table children) kin join pg_catalog.pg_class k using (oid)
     where not c.relrowsecurity and k.oid <> c.oid
       and (k.relrowsecurity or exists (select from pg_catalog.pg_policy where polrelid = k.oid))
     limit 1) as "protectedRelative",
    coalesce(reader.rolsuper or reader.rolbypassrls
             or (not c.relforcerowsecurity and pg_has_role(reader.oid, c.relowner, 'usage')), false) as "isReaderExempt",
    to_json(array(select pg_get_expr(p.polqual, c.oid) from ${READ_POLICIES} and p.polpermissive and p.polqual is not null
                  and actor.oid is not null and ${appliesTo('reader.oid')} and not ${appliesTo('actor.oid')})) as "widerPolicies",
    exists (select from ${READ_POLICIES} and not p.polpermissive
            and ${appliesTo('actor.oid')} and not ${appliesTo('reader.oid')}) as "skipsRestriction",
    (select coalesce(bool_and(p.polpermissive) and bool_or(pg_get_expr(p.polqual, c.oid) = 'true')
                     and bool_or(pg_get_expr(p.polqual, c.oid) <> 'true'), false)
     from ${READ_POLICIES} and ${appliesTo('reader.oid')}) as "isOverridden"
  from found join pg_catalog.pg_class c using (oid)
  left join pg_catalog.pg_roles reader on reader.rolname = $4::text
  left join pg_catalog.pg_roles actor on actor.rolname = $5::text
  where c.relkind in ('r', 'p', 'f', 'v', 'm') order by 1`

const ROUTINES = `
  select distinct f.oid::regprocedure::text as name, f.proname::text as "bareName",
    pg_get_userbyid(f.proowner)::text as owner,
    f.prosecdef as "isDefiner", f.proretset or t.typtype = 'c' as "returnsRows",
    coalesce(f.proconfig::text like '%search_path=%', false) as "hasOwnPath",
    case when l.lanname in ('sql', 'plpgsql') then coalesce(nullif(f.prosrc, ''), pg_get_functiondef(f.oid)) end as body
  from ${NAMES}
  join pg_catalog.pg_proc f on f.proname = wanted.name
  join pg_catalog.pg_namespace n on n.oid = f.pronamespace
  join pg_catalog.pg_language l on l.oid = f.prolang
  join pg_catalog.pg_type t on t.oid = f.prorettype
  where coalesce(n.nspname = wanted.schema, $2::text::bool or pg_function_is_visible(f.oid))
    and n.nspname not in ('pg_catalog', 'information_schema')
    and (f.prosecdef or l.lanname not in ('c', 'internal'))
  order by 1`

/** Roles are named, and an empty name stands for any ordinary role. */
export interface Lookup {
  reader: string
  actor: string
  inAnySchema: boolean
}

export async function findRelations(run: Run, { relations, isDynamic }: References, lookup: Lookup) {
  if (relations.length === 0 && !isDynamic) return []
  const { inAnySchema, reader, actor } = lookup
  return run<Relation>(RELATIONS, [JSON.stringify(relations), String(inAnySchema), String(isDynamic), reader, actor])
}

export async function findRoutines(run: Run, names: Name[], inAnySchema: boolean) {
  return names.length === 0 ? [] : run<Routine>(ROUTINES, [JSON.stringify(names), String(inAnySchema)])
}
