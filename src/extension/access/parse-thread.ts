// The program of the thread that parses a large access file.
import { parentPort, workerData } from 'node:worker_threads'
import { parseAccess } from './parse.js'

parentPort?.postMessage(parseAccess(workerData))
