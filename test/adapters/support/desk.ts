import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect } from 'vitest'
import { createGateway } from '../../../src/index.js'
import { atEnd, scratchDir } from '../../support/scratch.js'

export const OLD_REPLY = 'Refunds take 30 days. Shipping is free.'
export const NEW_REPLY = 'Refunds take 7 days. Shipping is free.'

const RIGHTS = '{ alice: ["**"], carol: ["**"], bob: ["shipping.md"] }'

export const example = (path: string) => fileURLToPath(new URL(`../../../examples/${path}`, import.meta.url))

/** A folder with two documents, in which programs run. */
export function newDesk(env: object = {}) {
  const dir = scratchDir({
    'docs/refunds.md': 'Refunds take 30 days.',
    'docs/shipping.md': 'Shipping is free.',
    'access.yaml': RIGHTS,
  })

  function start(program: string, ...args: string[]) {
    const child = spawn(program, args, { cwd: dir, env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] })
    const output = { stdout: '', stderr: '' }
    for (const stream of ['stdout', 'stderr'] as const)
      child[stream].on('data', (text) => {
        output[stream] += text
      })
    const lines = () => output.stdout.split('\n').filter(Boolean)
    const ended = once(child, 'close').then(([status]) => ({ status, lines: lines(), stderr: output.stderr }))
    const kill = () => child.kill('SIGKILL') && ended
    atEnd(kill)
    return { lines, ended, kill }
  }

  return {
    dir,
    start,
    providers: { docs: { type: 'files' as const, root: join(dir, 'docs'), access: join(dir, 'access.yaml') } },
    /** Runs a program to its end, checks its exit status, and gives the lines that it printed. */
    async exits(expected: number, program: string, ...args: string[]) {
      const { status, lines, stderr } = await start(program, ...args).ended
      expect(status, `${lines.join('\n')}\n${stderr}`).toBe(expected)
      return lines
    },
    change: (text = 'Refunds take 7 days.') => writeFileSync(join(dir, 'docs/refunds.md'), text),
    withdraw: () => writeFileSync(join(dir, 'access.yaml'), 'alice: ["shipping.md"]'),
    /** Until `restore`, the provider is unavailable. */
    outage: () => writeFileSync(join(dir, 'access.yaml'), '{'),
    restore: () => writeFileSync(join(dir, 'access.yaml'), RIGHTS),
    published: () => (existsSync(join(dir, 'published.txt')) ? readFileSync(join(dir, 'published.txt'), 'utf8') : null),
  }
}

/** A desk with a gateway in this process. */
export async function newGatedDesk() {
  const desk = newDesk()
  const gateway = await createGateway({ database: join(desk.dir, 'recheck.db'), providers: desk.providers })
  atEnd(() => gateway.close())
  return { ...desk, client: gateway.client() }
}

/** The reason codes with which `work` is denied. */
export async function denied(work: PromiseLike<unknown>): Promise<string[]> {
  const error = await work.then(
    () => expect.fail('It was allowed.'),
    (error) => error,
  )
  if (error.code !== 'denied') throw error
  return [...new Set<string>(error.decision.reasons.map(({ code }) => code))].sort()
}
