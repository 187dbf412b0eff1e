export { createGateway, type Gateway } from './gateway/create.js'
export type { GatewayOptions } from './gateway/options.js'
