import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'

const CRM_PROVIDER = `import { existsSync } from 'node:fs'

// Never answers while the file crm.down exists.
export default {
  async recheck({ sources }) {
    if (existsSync(new URL('crm.down', import.meta.url))) await new Promise(() => {})
    return { sources: sources.map(({ id }) => ({ id, status: 'ok', text: 'Order 1042 was bought 20 days ago.' })) }
  },
}
`

const configuration = (port: number) => `database: ./recheck.db
listen: 127.0.0.1:${port}
providers:
  docs: { type: files, root: ./docs, access: ./access.yaml }
  crm: { type: module, path: ./crm.mjs }
`

export interface DemoFolder {
  config: string
  write(path: string, content: string): void
  /** Without a path, the whole folder. */
  remove(path?: string): void
}

export function makeFolder(port: number): DemoFolder {
  const root = mkdtempSync(join(tmpdir(), 'source-recheck-demo-'))
  function write(path: string, content: string): void {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), content)
  }
  write('source-recheck.yaml', configuration(port))
  write('crm.mjs', CRM_PROVIDER)
  write('access.yaml', 'alice: ["**"]\n')
  write('docs/refunds.md', 'Refunds are given within 30 days.')
  write('docs/style.md', 'Be brief and kind.')
  return {
    config: join(root, 'source-recheck.yaml'),
    write,
    remove: (path = '') => rmSync(join(root, path), { recursive: true, force: true }),
  }
}
