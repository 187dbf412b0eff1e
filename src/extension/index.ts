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
