import { execFile } from 'node:child_process'
import { appendFileSync, chmodSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { vi } from 'vitest'
import { freePort, unprivilegedUser } from '../support/postgres-server.mjs'
import { pathOf, serverDir } from '../support/programs.js'
import { atEnd, scratchDir } from '../support/scratch.js'

export const run = (program: string, args: string[], options: object = {}) =>
  promisify(execFile)(pathOf(program), args, options)

/** Two authorities. The first has signed a certificate for the server's `names`, and one for the role `holder`. */
export async function makeCertificates(names: string) {
  const dir = scratchDir()
  const make = (name: string, ...more: string[]) => {
    const key = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2'
    const args = `req -x509 ${key} -subj /CN=${name} -keyout ${name}.key -out ${name}.crt`.split(' ')
    return run('openssl', [...args, ...more], { cwd: dir })
  }
  const signed = ['-CA', 'root.crt', '-CAkey', 'root.key', '-addext', 'basicConstraints=CA:FALSE']
  await Promise.all([make('root'), make('other')])
  await Promise.all([make('server', ...signed, '-addext', `subjectAltName=${names}`), make('holder', ...signed)])
  const path = (name: string) => join(dir, name)
  return { dir, path, read: (name: string) => readFileSync(path(name)) }
}

/** A Postgres of the test's own. With `standbyOf`, it follows the one on that port. */
export async function startCluster({ files = {}, settings = '', hba = '', standbyOf = 0 } = {}) {
  const dir = serverDir(files)
  for (const name of Object.keys(files)) chmodSync(join(dir, name), 0o600)
  const [data, port] = [join(dir, 'data'), await freePort()]
  const tool = (program: string, args: string) =>
    run(program, ['-D', data, ...args.split(' ')], { ...unprivilegedUser(), cwd: dir })
  if (standbyOf) await tool('pg_basebackup', `-h 127.0.0.1 -p ${standbyOf} -U postgres -R -c fast --no-sync`)
  else await tool('initdb', '-U postgres -A trust -E UTF8 --no-locale --no-sync')
  if (hba) writeFileSync(join(data, 'pg_hba.conf'), hba)
  appendFileSync(
    join(data, 'postgresql.conf'),
    `port = ${port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '${dir}'\nfsync = off\n${settings}\n`,
  )
  const control = (action: string) => tool('pg_ctl', `-w -l ${join(dir, 'log')} ${action}`)
  await control('start')
  atEnd(() => control('-m immediate stop').catch(() => {}))
  const host = `127.0.0.1:${port}`
  return { dir, data, port, host, url: `postgres://postgres@${host}/postgres`, control }
}

/** These proxy variables, and none that the machine has set. */
export function setProxyVariables(variables: Record<string, string>) {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined)
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value)
}
