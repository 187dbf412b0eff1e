export { discardCrashed, unknownHandle } from '../../client/adapter.js'
export { isRecord } from './values.js'
