export { type CheckOptions, type CheckReport, type CheckResult, checkProvider } from './checks/check-provider.js'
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
