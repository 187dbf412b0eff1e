// Puts two facts in package-lock.json that npm reads there but does not write. npm runs it after it changes the file.
import { readFileSync, writeFileSync } from 'node:fs'

const FILE = 'package-lock.json'
const text = readFileSync(FILE, 'utf8')
const lock = JSON.parse(text)

// Without it npm runs node-gyp, which needs Python and make, though the package is prebuilt.
lock.packages['node_modules/better-sqlite3-13'].gypfile = false
// npm skips an optional package that does not suit Node, so version 12 is built only where 13 can't run.
lock.packages['node_modules/better-sqlite3'].engines = { node: '<22.14' }

const mended = `${JSON.stringify(lock, null, 2)}\n`
if (mended !== text) writeFileSync(FILE, mended)
