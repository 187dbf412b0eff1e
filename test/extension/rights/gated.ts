import { readFileSync } from 'node:fs'
import { parse } from 'yaml'
import { createGateway } from '../../../src/index.js'
import { atEnd } from '../../support/scratch.js'

/** The YAML blocks under a heading of docs/recipes.md. */
export function blocksOf(heading: string): string[] {
  const section = readFileSync('docs/recipes.md', 'utf8').split(`\n## ${heading}\n`)[1]!.split('\n## ')[0]!
  return [...section.matchAll(/```yaml\n(.*?)```/gs)].map(([, block]) => block!)
}

/** The provider of that recipe, with each of `places` replaced. No address but a loopback one may be left. */
export function recipe(heading: string, places: Record<string, string>): any {
  let text = blocksOf(heading)[0]!
  for (const [written, here] of Object.entries(places)) {
    if (!text.includes(written)) throw new Error(`The recipe for ${heading} no longer holds ${written}.`)
    text = text.replaceAll(written, here)
  }
  if (/:\/\/(?!127\.0\.0\.1:)|\.com\b/.test(text)) throw new Error(`The recipe for ${heading} still names a real host.`)
  return Object.values(parse(text))[0]
}

/** A loaded machine may miss a deadline. Nothing else is tried again, so what is seen is the very next verdict. */
async function inTime<T>(task: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await task()
    } catch (error: any) {
      if (tries === 10 || !error.decision?.reasons.some(({ code }: any) => code === 'deadline_exceeded')) throw error
    }
  }
}

function denialOf(error: any) {
  if (!error.decision) throw error
  const codes = [...new Set(error.decision.reasons.map(({ code }: any) => code))].join()
  return error.retryable ? `retry: ${codes}` : codes
}

/** A gateway with one provider. Each call is a run of its own, so that the kill switch halts none. */
export async function openGated(entry: any) {
  const gateway = await createGateway({ database: ':memory:', providers: { p: entry } })
  atEnd(gateway.close)
  const as = <T>(actor: string, task: (run: any) => Promise<T>) =>
    inTime(async () => task(await gateway.client().run({ actor })))
  return {
    /** An output whose value is the texts of the sources. */
    read: (ids: string[], actor = 'alice') =>
      as<any>(actor, (run) =>
        run.step('read', { uses: [] }, async (step: any) => {
          const texts = []
          for (const id of ids) texts.push((await step.read({ provider: 'p', id })).text)
          return texts
        }),
      ),
    gate: (output: any, actor = 'alice', options = {}) =>
      as<any>(actor, (run) => run.gate([output], options)).then(({ verdict }) => verdict, denialOf),
    /** The values of the outputs that are dropped. */
    dropped: (outputs: any[], actor = 'alice') =>
      as<any>(actor, (run) => run.filter(outputs)).then(
        ({ dropped }) => dropped.map(({ value }: any) => value),
        denialOf,
      ),
  }
}
