// The part of source-recheck/extension that needs no gateway, and so is in source-recheck-client too.
export {
  defineProvider,
  type Provider,
  type ProviderContext,
  type RecheckAnswer,
  type RecheckReply,
  type RecheckRequest,
  type ResolveReply,
  type ResolveRequest,
} from './provider.js'
export { type ProviderServer, type ServeOptions, serveProvider } from './serve.js'
