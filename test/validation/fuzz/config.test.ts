import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { afterEach, expect, test, vi } from 'vitest'
import { loadConfig } from '../../../src/cli/config.js'
import { ConfigError } from '../../../src/protocol/errors.js'
import { scratchDir } from '../../support/scratch.js'
import { patience, runs } from '../settings.js'
import { editsOf, mutated, mutations } from './mutate.js'

const file = join(scratchDir(), 'source-recheck.yaml')

function load(text: string) {
  writeFileSync(file, text)
  return loadConfig(file)
}

afterEach(() => void vi.unstubAllEnvs())

test("a variable's value is filled in once, and is never read as YAML or as another variable", patience, () => {
  const value = fc.string({ unit: fc.constantFrom('${FUZZED}', '$${', '$&', '$1', '"', '\n', ': ', '#', '}', 'é') })
  const parts = fc.array(fc.constantFrom('${FUZZED}', '$${', '$ ', '{', '}', 'FUZZED', '$FUZZED'))
  const property = fc.property(value, parts, (value, parts) => {
    vi.stubEnv('FUZZED', value)
    const meanings = { '${FUZZED}': value, '$${': '${' }
    const { database } = load(`database: "<${parts.join('')}>"`)
    expect(database).toBe(`<${parts.map((part) => meanings[part] ?? part).join('')}>`)
  })
  fc.assert(property, runs(200))
})

const settings = {
  database: './store.db',
  listen: '127.0.0.1:8787',
  killSwitch: { burst: 3, windowMs: 1000, ratio: 0.5 },
  providers: {
    docs: { type: 'files', root: './docs', writable: true },
    wiki: { type: 'http', url: 'http://127.0.0.1:9000', token: '${FUZZED}', projects: ['default'], batchSize: 10 },
  },
}

test('a damaged file loads, or is refused with its name and without a secret', patience, () => {
  vi.stubEnv('FUZZED', 'a-secret-value')
  const sound = JSON.stringify(settings, null, 1)
  expect(load(sound).providers.wiki).toMatchObject({ token: 'a-secret-value' })
  const pieces = [
    ...'${}[]:"#\t\n',
    '${',
    '${}',
    '${FUZZED}',
    '${constructor}',
    '${FUZZED:-x}',
    '&n ',
    '*n',
    '!!binary ',
  ]
  const damaged = fc.oneof(
    editsOf(sound, pieces),
    mutations.map((mutation) => JSON.stringify(mutated(settings, mutation)) ?? ''),
    mutations.map(([which]) => JSON.stringify(mutated(settings, [which, '${FUZZED}', null]))),
  )
  const property = fc.property(damaged, (text) => {
    try {
      load(text)
    } catch (error: any) {
      expect(error, error.stack).toBeInstanceOf(ConfigError)
      expect(error.message).toContain(file)
      expect(error.message).not.toContain('a-secret-value')
    }
  })
  fc.assert(property, runs(500))
})
