import { type ProviderError, unavailable } from '../../driver.js'

/** A reason is stored and shown, so the names of tables and roles go only into the fix that `doctor` prints. */
const unbound = (cause: string, remedy: string, fix: string): ProviderError =>
  unavailable(
    `Row-level security does not bind the provider's query: ${cause}. ${remedy}, or check the actor in the query.`,
    fix,
  )

export const rowSecurityFaults = {
  owner: (table: string) =>
    unbound(
      "it runs as a table's owner",
      'Use FORCE ROW LEVEL SECURITY or another role',
      `Run: alter table ${table} force row level security.`,
    ),
  view: (table: string, view: string) =>
    unbound(
      "a view reads a table with its owner's rights",
      'Set security_invoker on the view',
      `Grant select on ${table}, and run: alter view ${view} set (security_invoker = true).`,
    ),
  function: (table: string, routine: string) =>
    unbound(
      "a SECURITY DEFINER function reads with its owner's rights",
      'Make it SECURITY INVOKER',
      `Grant select on ${table}, and run: alter function ${routine} security invoker.`,
    ),
  'materialized view': (table: string, view: string) =>
    unbound(
      'a materialized view holds a copy of the rows, without their policies',
      'Read the table itself',
      `Select from ${table} instead of ${view}.`,
    ),
  disabled: (table: string) =>
    unbound(
      "a table's policies are switched off",
      'Use ENABLE ROW LEVEL SECURITY',
      `Run: alter table ${table} enable row level security.`,
    ),
  relative: (table: string, relative: string) =>
    unbound(
      'policies do not pass between a partition or child table and its parent',
      'Read the table that has the policies',
      `Select from ${relative}, or give ${table} policies of its own.`,
    ),
  absent: () =>
    unbound(
      'no policy limits the rows that it reads, so actorSetting has no effect',
      'Use ENABLE ROW LEVEL SECURITY with a policy, and none that is USING (true)',
      'If every actor may read every row, remove the key "actorSetting".',
    ),
}
