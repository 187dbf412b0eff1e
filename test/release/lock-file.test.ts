import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { expect, test } from 'vitest'
import { scratchDir } from '../support/scratch.js'

const text = readFileSync('package-lock.json', 'utf8')
const packages: Record<string, any> = JSON.parse(text).packages
const { allowScripts } = JSON.parse(readFileSync('package.json', 'utf8'))

test('the lock file is as `node scripts/mend-lock.mjs` leaves it', () => {
  const cwd = scratchDir({ 'package-lock.json': text })
  execFileSync(process.execPath, [resolve('scripts/mend-lock.mjs')], { cwd })
  expect(JSON.parse(readFileSync(join(cwd, 'package-lock.json'), 'utf8')).packages).toEqual(packages)
})

test('it holds a SQLite driver for Node 20, which `npm update` on a newer Node replaces', () => {
  expect(packages['node_modules/better-sqlite3']).toMatchObject({
    version: expect.stringMatching(/^12\./),
    optional: true,
  })
})

test('the image installs from it alone', () => {
  const installs = readFileSync('Dockerfile', 'utf8').match(/\bnpm (?!run )\w+/g)
  expect(new Set(installs)).toEqual(new Set(['npm ci']))
  expect(readFileSync('.dockerignore', 'utf8')).toContain('!package-lock.json\n')
})

test('it names no registry', () => {
  expect(Object.keys(packages).filter((path) => packages[path].resolved)).toEqual([])
})

test('every install script is allowed or denied in package.json, and only that driver is allowed one', () => {
  const names = Object.keys(packages)
    .filter((path) => packages[path].hasInstallScript)
    .map((path) => path.split('node_modules/').at(-1)!)
  expect(names.filter((name) => allowScripts[name] !== false)).toEqual(['better-sqlite3'])
  expect(allowScripts['better-sqlite3']).toBe(true)
})
