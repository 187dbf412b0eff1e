import { type CheckReport, checkEntry, checkProvider } from '../../extension/checks/check-provider.js'
import { ConfigError } from '../../protocol/errors.js'
import { inFile, loadConfig } from '../config.js'
import { Exit, exitCodes } from '../exit.js'
import { paint } from '../explain/terminal.js'

interface Options {
  actor: string
  id: string[]
  forbiddenActor?: string
  project?: string
  config?: string
  json?: boolean
}

const colours = { passed: 'green', failed: 'red', skipped: 'yellow' } as const

async function check(target: string, options: Options): Promise<CheckReport> {
  const { actor, id: ids, forbiddenActor, project } = options
  const asked = { actor, ids, forbiddenActor, project }
  if (/^https?:\/\//.test(target)) return checkProvider({ type: 'http', url: target }, asked)
  if (/[/\\]|\.[cm]?[jt]s$/.test(target)) return checkProvider({ type: 'module', path: target }, asked)

  const config = loadConfig(options.config)
  const { providers, baseDir, deadlineMs } = config
  const entry = new Map(Object.entries(providers)).get(target)
  if (!entry)
    throw new ConfigError(
      `${config.file} has no provider ${target}. It has: ${Object.keys(providers).join(', ') || 'none'}.`,
    )
  const configured = { ...asked, deadlineMs, project: project ?? entry.projects?.[0] }
  return inFile(config, checkEntry(entry, { name: target, baseDir }, configured))
}

export async function checkProviderCommand(target: string, options: Options): Promise<void> {
  const report = await check(target, options)
  if (options.json) console.log(JSON.stringify(report))
  else
    for (const { name, status, detail = '' } of report.checks)
      console.log(`${paint(colours[status], status.padEnd(7))}  ${name.padEnd(15)}  ${detail}`.trimEnd())
  if (!report.ok) throw new Exit(exitCodes.failed, '')
}
