// The program of a process that renders one source at a time.
import { Worker } from 'node:worker_threads'
import { attempt, type Rendered, type Task } from '../task.js'
import type { Watch } from './bounds.js'

export interface Job {
  bytes: Buffer
  task: Task
}

export interface Reply {
  rendered: Rendered
  residentBytes: number
}

async function load(task: Task): Promise<(bytes: Buffer) => string | Promise<string>> {
  switch (task.kind) {
    case 'pdf':
      return (await import('../pdf/pdf.js')).pdfText
    case 'zip':
      return (await import('../office/office.js')).officeText
    case 'html': {
      const { htmlText } = await import('../html.js')
      return (bytes) => htmlText(bytes, task.contentType)
    }
    case 'text': {
      const { decodeText } = await import('../text.js')
      return (bytes) => decodeText(bytes, task.encoding)
    }
    case 'json': {
      const { selectJson } = await import('../json.js')
      return (bytes) => selectJson(bytes, task)
    }
  }
}

const workerData: Watch = JSON.parse(process.argv[2] ?? '')
const watchdog = new Worker(new URL('./bounds-thread.js', import.meta.url), { workerData })
watchdog.unref()

process.on('message', async ({ bytes, task }: Job) => {
  // A failure to load is none of the document's: it ends the process, which is retryable.
  const render = await load(task).catch(() => process.exit(1))
  watchdog.postMessage(process.cpuUsage())
  const rendered = await attempt(task, () => render(bytes))
  watchdog.postMessage(null)
  process.send?.({ rendered, residentBytes: process.memoryUsage.rss() } satisfies Reply, undefined, {}, () => {})
})

// A signal to the whole process group must not cut short the gates that the gateway still finishes.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {})
// A parser may leave a promise behind that fails later. Its job has a result of its own.
process.on('unhandledRejection', () => {})
process.on('disconnect', () => process.exit())
