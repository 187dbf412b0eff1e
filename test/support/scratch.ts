import { randomUUID } from 'node:crypto'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import postgres from 'postgres'
import { afterAll } from 'vitest'

const cleanups: (() => unknown)[] = []

afterAll(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup()
})

/** Runs after the last test of the file, newest first. */
export const atEnd = (cleanup: () => unknown) => void cleanups.push(cleanup)

/** A temporary folder that holds `files`. */
export function scratchDir(files: Record<string, string | Uint8Array> = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'source-recheck-test-'))
  atEnd(() => rmSync(dir, { recursive: true, force: true }))
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true })
    writeFileSync(join(dir, path), content)
  }
  return dir
}

export async function queryPostgres(url: string, text: string, parameters: any[] = []): Promise<any[]> {
  const sql = postgres(url, { max: 1, onnotice: () => {} })
  try {
    return [...(await sql.unsafe(text, parameters))]
  } finally {
    await sql.end()
  }
}

/** The URL of a new, empty Postgres database. */
export async function scratchPostgres() {
  const server = process.env.TEST_DATABASE_URL!
  const name = `test_${randomUUID().replaceAll('-', '')}`
  await queryPostgres(server, `create database ${name}`)
  atEnd(() => queryPostgres(server, `drop database ${name} with (force)`))
  const url = new URL(server)
  url.pathname = `/${name}`
  return url.href
}

/** The quick tier has no Postgres. */
export const stores = (['sqlite', 'postgres'] as const).filter((store) => (process.env.TEST_STORES ?? store) === store)

export const scratchDatabase = async (store: (typeof stores)[number]) =>
  store === 'sqlite' ? join(scratchDir(), 'store.db') : scratchPostgres()
