import { routeWith } from '../route.js'

export const viewerGet = routeWith({ method: 'get', role: 'viewer' })
export const engineCheck = routeWith({ method: 'post', role: 'engine', work: 'check' })
export const enginePost = routeWith({ method: 'post', role: 'engine' })
export const adminPost = routeWith({ method: 'post', role: 'admin' })
