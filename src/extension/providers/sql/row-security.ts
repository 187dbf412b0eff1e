import type { EntryOf } from '../../config.js'
import type { ProviderError } from '../../driver.js'
import { findRelations, findRoutines, type Relation, type Routine } from './postgres-catalog.js'
import type { Run } from './postgres-session.js'
import { rowSecurityFaults as faults } from './row-security-faults.js'
import { USED_BY_GATEWAY, type UsedColumns } from './sql-columns.js'
import { type References, referencesOf } from './sql-text.js'

const ROLE_CHECK = /^(current_user|current_role|user|pg_has_role|has_\w+_privilege)$/

/** Whose rights apply to a piece of SQL. */
interface Rights {
  /** The role that `current_user` names. Only a SECURITY DEFINER function changes it. */
  caller: Borrowed
  /** The role that reads tables. A view changes it too. */
  reader: Borrowed
  /** The materialized view that this SQL once filled. */
  copy?: string | undefined
  inAnySchema: boolean
  /** The views and functions on the way here, which may call each other. */
  path: string[]
}

interface Borrowed {
  role: string
  from?: { kind: 'view' | 'function'; name: string }
}

interface Finding {
  /** The first table with policies that do not apply. */
  fault?: ProviderError | undefined
  /** Some policy or check has a say in the result. */
  isGuarded: boolean
  /** It checks the actor for whatever uses it, too. */
  checksActor?: boolean
}

/** Follows a query through its views and functions to each table that it reads. */
class Inspection {
  constructor(
    private readonly run: Run,
    private readonly entry: EntryOf<'sql'>,
    private readonly actor: string,
  ) {}

  async inspect(references: References, rights: Rights): Promise<Finding> {
    const checked = { isGuarded: true, checksActor: true }
    if (!rights.copy && this.#namesActor(references, rights)) return checked
    const { inAnySchema, reader, path } = rights
    const findings: Finding[] = []
    const { used } = references
    for (const routine of await findRoutines(this.run, references.functions, inAnySchema)) {
      if (path.includes(routine.name)) continue
      const finding = await this.#routine(routine, rights)
      if (used.deciding.has(routine.bareName)) findings.push(finding)
      else findings.push({ fault: finding.fault, isGuarded: finding.isGuarded && used.shown.has(routine.bareName) })
    }
    if (findings.some(({ checksActor }) => checksActor)) return checked
    const lookup = { inAnySchema, reader: reader.role, actor: this.actor }
    for (const relation of await findRelations(this.run, references, lookup)) {
      if (relation.kind === 'table') findings.push(await this.#table(relation, rights))
      else if (!path.includes(relation.name)) findings.push(await this.#view(relation, rights, used))
    }
    return { fault: findings.find(({ fault }) => fault)?.fault, isGuarded: findings.some(({ isGuarded }) => isGuarded) }
  }

  #namesActor({ terms }: References, { caller }: Rights): boolean {
    const { actorRole, actorSetting } = this.entry
    if (terms.has(':actor') || (actorSetting && terms.has(`'${actorSetting.toLowerCase()}'`))) return true
    if (!actorRole) return false
    const readsRoleSetting = terms.has('current_setting') && terms.has("'role'")
    return readsRoleSetting || (!caller.from && [...terms].some((term) => ROLE_CHECK.test(term)))
  }

  async #routine(routine: Routine, rights: Rights): Promise<Finding> {
    const { name, owner, body } = routine
    const isBorrowed = routine.isDefiner && owner !== this.actor
    const caller: Borrowed = isBorrowed ? { role: owner, from: { kind: 'function', name } } : rights.caller
    const references = body === null ? { ...referencesOf(''), isDynamic: true } : referencesOf(body)
    const inAnySchema = rights.inAnySchema || routine.hasOwnPath
    const inside = { ...rights, caller, reader: caller, inAnySchema, path: [...rights.path, name] }
    const finding = await this.inspect(references, inside)
    return routine.returnsRows ? { ...finding, checksActor: false } : finding
  }

  /** A check inside a view covers the view's own tables, and not those that it is joined with. */
  #view({ name, kind, owner, definition, isInvoker }: Relation, rights: Rights, used: UsedColumns): Promise<Finding> {
    return this.inspect(referencesOf(definition ?? '', used), {
      ...rights,
      reader: isInvoker ? rights.caller : { role: owner, from: { kind: 'view', name } },
      copy: rights.copy ?? (kind === 'view' ? undefined : name),
      inAnySchema: false,
      path: [...rights.path, name],
    })
  }

  async #table(table: Relation, rights: Rights): Promise<Finding> {
    const fault = await this.#errorOf(table, rights)
    return { fault, isGuarded: table.isEnabled && !table.isOverridden && !fault }
  }

  async #errorOf(table: Relation, rights: Rights): Promise<ProviderError | undefined> {
    const { name, isEnabled, hasPolicies, protectedRelative } = table
    if (!isEnabled && !hasPolicies) return protectedRelative ? faults.relative(name, protectedRelative) : undefined
    if (rights.copy) return faults['materialized view'](name, rights.copy)
    if (!isEnabled) return faults.disabled(name)
    const { from } = rights.reader
    if (!from) return table.isReaderExempt ? faults.owner(name) : undefined
    // Inside a SECURITY DEFINER function, a policy takes the function's owner for the current user.
    const hidesActor = rights.caller.from && !this.entry.actorSetting
    if (hidesActor) return faults.function(name, rights.caller.from?.name ?? from.name)
    const isBound = !table.isReaderExempt && !table.skipsRestriction && (await this.#allCheckActor(table, rights))
    return isBound ? undefined : faults[from.kind](name, from.name)
  }

  async #allCheckActor({ name, widerPolicies }: Relation, rights: Rights): Promise<boolean> {
    if (rights.path.includes(name)) return true
    for (const policy of widerPolicies) {
      const { isGuarded } = await this.inspect(referencesOf(policy), {
        ...rights,
        path: [...rights.path, name],
      })
      if (!isGuarded) return false
    }
    return true
  }
}

/**
 * Throws unless the policies of each table that the query reads apply to it, or the query checks the actor by itself.
 * `role` is the role that it runs as, or empty for any ordinary role.
 */
export async function assertRowSecurity(run: Run, entry: EntryOf<'sql'>, role: string): Promise<void> {
  if (!entry.actorRole && !entry.actorSetting) return
  const rights = { caller: { role }, reader: { role }, inAnySchema: false, path: [] }
  const inspect = (used: UsedColumns) =>
    new Inspection(run, entry, role).inspect(referencesOf(entry.query, used), rights)
  const { fault, isGuarded } = await inspect(USED_BY_GATEWAY)
  if (fault) throw fault
  // With actorRole, grants alone may decide.
  if (isGuarded || entry.actorRole) return
  // Where no policy is skipped, a query may use the setting only to mask one of several columns.
  const everyColumn = referencesOf(entry.query).used.shown
  if (!(await inspect({ ...USED_BY_GATEWAY, shown: everyColumn })).isGuarded) throw faults.absent()
}
