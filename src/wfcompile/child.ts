import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { codeOf } from './errors.js'

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024

export class CommandError extends Error {
  override name = 'CommandError'

  constructor(
    message: string,
    /** It was stopped from outside, so nobody knows how far it came. */
    readonly wasCutShort = false,
  ) {
    super(message)
  }
}

/** Runs a list of words as it is, or a string in a shell. Answers with its standard output. */
export function runCommand(
  command: string | string[],
  stdin: string,
  signal: AbortSignal | undefined,
): Promise<string> {
  const shell = typeof command === 'string'
  const [program = '', ...args] = shell ? [command] : command
  // A shell command may hold a key.
  const name = shell ? 'The model command' : `The command "${program}"`
  return new Promise((resolve, reject) => {
    // Only the code: Node's message would quote the arguments.
    const notStarted = (error: unknown) => reject(new CommandError(`${name} could not be started (${codeOf(error)}).`))
    let child: ChildProcessWithoutNullStreams
    try {
      signal?.throwIfAborted()
      child = spawn(program, args, { shell }).on('error', notStarted)
    } catch (error) {
      return notStarted(error)
    }
    if (child.pid === undefined) return

    function stop(why: string) {
      child.kill()
      // Its own children may hold the pipes open.
      for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy()
      child.unref()
      reject(new CommandError(`${name} ${why}.`, true))
    }
    const interrupt = () => stop('was interrupted')
    signal?.addEventListener('abort', interrupt, { once: true })

    const chunks: Buffer[] = []
    let outputBytes = 0
    child.stdout.on('data', (chunk: Buffer) => {
      outputBytes += chunk.length
      if (outputBytes > MAX_OUTPUT_BYTES) stop('printed more than the limit of 16 MiB')
      else chunks.push(chunk)
    })
    child.stderr.on('data', (chunk: Buffer) => process.stderr.write(chunk))
    // A command need not read its input.
    child.stdin.on('error', () => {}).end(stdin)
    child.on('close', (code, killedBy) => {
      signal?.removeEventListener('abort', interrupt)
      if (code === 0) resolve(Buffer.concat(chunks).toString())
      else if (code === null) reject(new CommandError(`${name} was killed by ${killedBy}.`, true))
      else reject(new CommandError(`${name} exited with status ${code}.`))
    })
  })
}
