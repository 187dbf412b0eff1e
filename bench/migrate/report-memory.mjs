// Preloaded into the measured command.
import { existsSync, readFileSync, writeSync } from 'node:fs'

// On Linux, maxRSS starts at the size of the parent process.
const peakKib = () =>
  existsSync('/proc/self/status')
    ? /VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]
    : process.resourceUsage().maxRSS

process.on('exit', () => writeSync(2, `\npeak-kib ${peakKib()}\n`))
