import { SingleBar } from 'cli-progress'

/** A bar on standard error, if that is a terminal. */
export class ProgressBar {
  #bar: SingleBar | undefined

  /** `total` may be a function, so that nothing is counted for a bar that nobody sees. */
  begin(stage: string, total: number | (() => number)): void {
    this.end()
    if (!process.stderr.isTTY) return
    const format = `${stage.padEnd(9)} [{bar}] {percentage}% {table}`
    // With line wrapping left on, a killed run leaves the terminal as it was.
    this.#bar = new SingleBar({ format, barsize: 30, clearOnComplete: true, linewrap: true })
    this.#bar.start(typeof total === 'number' ? total : total(), 0, { table: '' })
  }

  advance(table: string, count: number): void {
    this.#bar?.increment(count, { table })
  }

  end(): void {
    this.#bar?.stop()
    this.#bar = undefined
  }
}
