import { providePostgres } from './postgres-server.mjs'

export default async function setup() {
  const postgres = await providePostgres()
  process.env.TEST_DATABASE_URL = postgres.url
  return () => postgres.stop()
}
