// Everything public is written down in api/, so that a change to it shows in review. `--update` writes it anew.
import { readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { configSchema } from '../../src/cli/config.js'
import { openApiDocument } from '../../src/server/openapi.js'
import { commands, runCommand } from '../support/gateway.js'
import { scratchDir } from '../support/scratch.js'

const report = (name: string) => resolve('api', name)
const asJson = (value: object) => `${JSON.stringify(value, null, 2)}\n`

test('the routes', () => expect(asJson(openApiDocument())).toMatchFileSnapshot(report('openapi.json')))

test('the configuration', () =>
  expect(asJson(z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' }))).toMatchFileSnapshot(
    report('config.schema.json'),
  ))

async function helpOf(command: keyof typeof commands, path: string[] = []): Promise<string> {
  const { stdout } = await runCommand(command, [...path, '--help'])
  const listed = stdout.split('\nCommands:\n')[1]?.match(/^ {2}[a-z-]+/gm) ?? []
  let help = `${stdout}\n`
  for (const name of listed.map((line) => line.trim()))
    if (name !== 'help') help += await helpOf(command, [...path, name])
  return help
}

test.each(Object.keys(commands))('the command %s', async (command: any) => {
  await expect(await helpOf(command)).toMatchFileSnapshot(report(`${command}.txt`))
})

const { exports } = JSON.parse(readFileSync('package.json', 'utf8'))

test.each(Object.keys(exports).filter((subpath) => exports[subpath].types))('the exports of %s', async (subpath) => {
  const name = `${subpath.slice(2) || 'index'}.api.md`
  const folder = scratchDir()
  const compilerOptions = { module: 'nodenext', target: 'es2023', strict: true, skipLibCheck: true, types: ['node'] }
  const config = ExtractorConfig.prepare({
    configObject: {
      projectFolder: resolve('.'),
      mainEntryPointFilePath: resolve(exports[subpath].types),
      newlineKind: 'lf',
      compiler: { overrideTsconfig: { compilerOptions, files: [exports[subpath].types] } },
      apiReport: {
        enabled: true,
        includeForgottenExports: true,
        reportFileName: name,
        reportFolder: folder,
        reportTempFolder: folder,
      },
    },
    configObjectFullPath: undefined,
    packageJsonFullPath: resolve('package.json'),
  })
  Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => Object.assign(message, { handled: true }),
  })
  const text = readFileSync(join(folder, name), 'utf8').replace(
    /^ *\/\/ (@public )?\(undocumented\)\n|^\/\/ @public\n/gm,
    '',
  )
  await expect(text).toMatchFileSnapshot(report(name))
})
