import { providePostgres } from './postgres-server.mjs'
import { setUpPrograms } from './set-up-programs.mjs'

export default async function setup() {
  setUpPrograms()
  const postgres = await providePostgres()
  process.env.TEST_DATABASE_URL = postgres.url
  return () => postgres.stop()
}
