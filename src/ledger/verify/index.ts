export { type VerifiedBundle, verifyBundle } from './bundle.js'
export { VerificationError } from './error.js'
export { verifyConsistency, verifyInclusion } from './merkle.js'
export { type Checkpoint, verifyCheckpoint } from './note.js'
