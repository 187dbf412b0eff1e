import { readdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { typeErrors } from '../support/compile.js'

test('the published types say what the schemas say', () => {
  expect(typeErrors('test/release/types/schemas.ts')).toBe('')
})

test('code that compiled against 0.1.0 still does', () => {
  expect(typeErrors('test/release/types/0.1.0.ts', '--exactOptionalPropertyTypes')).toBe('')
})

test.each(readdirSync('api').filter((name) => name.endsWith('.api.md')))('%s names no Zod type', (name) => {
  expect(readFileSync(`api/${name}`, 'utf8')).not.toMatch(/zod/i)
})
