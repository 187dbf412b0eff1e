import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { pathOf, serverDir } from '../programs.js'
import { answersOk, optionsIn, runServer, unusedPorts } from './process.js'

const PASSWORD = 'a-password-for-tests'

const settings = (port: number) => `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
; The command that adds a user shares the file with the server.
SQLITE_TIMEOUT = 60000
; These two keep no files, which a kill could leave damaged.
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

/** Gitea with `users`, and a token for each that can only read repositories. */
export async function startGitea(users: string[]) {
  const [port] = await unusedPorts(1)
  const url = `http://127.0.0.1:${port}`
  const dir = serverDir({ 'app.ini': settings(port!) })
  const place = ['--work-path', dir, '--config', `${dir}/app.ini`]
  const server = await runServer('gitea', ['web', ...place], dir, () => answersOk(`${url}/api/healthz`))

  /** Calls the API as a user who has signed in with their password. */
  async function api(user: string, method: string, path: string, body?: object): Promise<any> {
    const headers = { authorization: `Basic ${btoa(`${user}:${PASSWORD}`)}`, 'content-type': 'application/json' }
    const reply = await fetch(`${url}/api/v1${path}`, { method, headers, body: body && JSON.stringify(body) })
    const text = await reply.text()
    if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${text}`)
    return text && JSON.parse(text)
  }
  const newToken = async (user: string, name: string, scopes = ['read:repository']): Promise<string> =>
    (await api(user, 'POST', `/users/${user}/tokens`, { name, scopes })).sha1

  const tokens: Record<string, string> = {}
  for (const user of users) {
    const account = ['--username', user, '--password', PASSWORD, '--email', `${user}@example.com`]
    const args = ['admin', 'user', 'create', ...account, '--must-change-password=false', ...place]
    await promisify(execFile)(pathOf('gitea'), args, optionsIn(dir))
    tokens[user] = await newToken(user, 'gateway')
  }
  return { url, tokens, api, newToken, ...server }
}
