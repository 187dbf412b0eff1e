import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'

const [gateway, client] = ['package.json', 'packages/client/package.json'].map((path) =>
  JSON.parse(readFileSync(path, 'utf8')),
)

test('the client package keeps step with the whole', () => {
  expect(gateway).toMatchObject({ version: client.version, dependencies: client.dependencies })
  expect(gateway.peerDependencies).toMatchObject(client.peerDependencies)
  const needGateway = ['./workflow', './verify']
  expect([...Object.keys(client.exports), ...needGateway].sort()).toEqual(Object.keys(gateway.exports).sort())
})

test.each([gateway, client])('no version of an engine keeps $name from installing', (manifest) => {
  for (const [name, range] of Object.entries(manifest.peerDependencies)) {
    expect([range, manifest.peerDependenciesMeta[name]], name).toEqual(['*', { optional: true }])
  }
})
