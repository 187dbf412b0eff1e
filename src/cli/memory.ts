import { setFlagsFromString } from 'node:v8'

const TIGHT_FROM_BYTES = 256 * 1024 * 1024
const LOOK_EVERY_MS = 100

/** Tunes the whole process, so it is for `serve` alone. */
export function tuneMemory(): void {
  // Sources of a few KiB then come from Node's pool, and are not each an allocation.
  Buffer.poolSize = 128 * 1024
  // On a large machine V8 lets the heap grow to four times what is live before it collects. Always collecting early
  // is costly, so that begins only when memory is high.
  let wasTight: boolean | undefined
  function look(): void {
    const isTight = process.memoryUsage.rss() > TIGHT_FROM_BYTES
    if (isTight !== wasTight) setFlagsFromString(`--heap-growing-percent=${isTight ? 20 : 150}`)
    wasTight = isTight
  }
  look()
  setInterval(look, LOOK_EVERY_MS).unref()
}
