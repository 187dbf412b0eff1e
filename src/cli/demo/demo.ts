import { connect } from '../../client/index.js'
import { ConfigError } from '../../protocol/errors.js'
import { createKey } from '../../runmgr/admin/keys.js'
import { loadConfig } from '../config.js'
import { Exit, exitCodes } from '../exit.js'
import { type RunningServer, startServer, untilStopped } from '../serve.js'
import { type DemoFolder, makeFolder } from './folder.js'
import { tellStory } from './story.js'

async function perform({ url, gateway }: RunningServer, folder: DemoFolder, keep: boolean): Promise<void> {
  const stopped = untilStopped()
  const interrupted = stopped.then(() => Promise.reject(new Exit(exitCodes.failed, 'The demo was stopped.')))
  const { key } = await createKey(gateway.services.runtime.store, { role: 'admin' })
  console.log(`A real gateway runs at ${url}, on a SQLite store and documents in a temporary folder.`)
  // A retry would hide the denial of the silent provider.
  const denial = await Promise.race([tellStory(connect({ url, key, retries: 0 }), folder), interrupted])
  console.log('\nEvery verdict was the expected one.')
  if (!keep) return console.log('Run "source-recheck demo --keep" to look at these decisions in the console.')
  console.log(`
Console:  ${url}/console/sign-in#${key}
Terminal: source-recheck explain ${denial} --config ${folder.config}

Press Ctrl-C to stop, and to delete the folder.`)
  await stopped
}

export async function demo({ keep = false, port = '0' }: { keep?: boolean; port?: string }): Promise<void> {
  if (!/^\d{1,5}$/.test(port) || Number(port) > 65535) throw new ConfigError('--port must be a number up to 65535.')
  const folder = makeFolder(Number(port))
  try {
    const server = await startServer(loadConfig(folder.config)).catch((error: Error) => {
      // The advice of `serve` is to edit the configuration, which here is gone by the time it is read.
      throw new Error(error.message.replace(`Change "listen" in ${folder.config}`, 'Choose another --port'))
    })
    await perform(server, folder, keep).finally(() => server.close())
  } finally {
    folder.remove()
  }
}
