import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core'
import { test } from 'vitest'
import { atEnd } from './scratch.js'

const HOW = 'Install Chromium (on Debian: apt-get install chromium), or set CHROMIUM_PATH to it or to Chrome.'
const NAMES = ['chromium', 'chromium-browser', 'google-chrome']
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
]

const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)))
const executablePath = process.env.CHROMIUM_PATH || onPath.find((path) => existsSync(path))

let browser: Promise<Browser> | undefined

/** Without Chromium such a test is left out, and says so. In CI it fails. */
export function browserTest(name: string, body: () => Promise<void>) {
  const isLeftOut = !executablePath && process.env.CI !== 'true'
  if (isLeftOut) process.stderr.write(`LEFT OUT, for want of a browser: "${name}". ${HOW}\n`)
  test.skipIf(isLeftOut)(name, { timeout: 180_000 }, body)
}

/** A page without cookies. `complaints` collects the browser's errors, warnings and dialogs. */
export async function openPage(options: BrowserContextOptions = {}) {
  if (!executablePath) throw new Error(`No browser was found. ${HOW}`)
  if (!browser) atEnd(async () => (await browser)?.close())
  browser ??= chromium.launch({ executablePath, args: FLAGS })
  const page = await (await browser).newPage(options)
  page.setDefaultTimeout(60_000)
  const complaints: string[] = []
  page.on('console', (message) => ['error', 'warning'].includes(message.type()) && complaints.push(message.text()))
  page.on('pageerror', ({ message }) => complaints.push(message))
  page.on('dialog', (dialog) => complaints.push(`dialog ${dialog.message()}`) && dialog.dismiss())
  return { page, complaints }
}
