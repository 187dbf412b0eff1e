export { type CheckOptions, type CheckReport, type CheckResult, checkProvider } from './checks/check-provider.js'
export * from './portable.js'
