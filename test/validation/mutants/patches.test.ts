import { existsSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { mutants } from './mutants.mjs'
import { patched } from './patch.mjs'

const inProject = (path: string) => new URL(`../../../${path}`, import.meta.url)

test.for(mutants)('the patch for $name still applies', (mutant) => {
  const text = readFileSync(inProject(mutant.file), 'utf8')
  expect(patched(text, mutant)).not.toBe(text)
  expect(existsSync(inProject(mutant.test[0])), mutant.test[0]).toBe(true)
})

test('each of the eleven rules has a mutant', () => {
  expect([...new Set(mutants.map(({ rule }) => rule))].filter(Number)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11])
})
