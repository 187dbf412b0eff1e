import { defaultBounds } from './bounds.js'
import { Pool } from './pool.js'

/** One pool for all providers, so that its bounds hold for the whole gateway. It ends with its last user. */
export class SharedPool {
  readonly #users = new Set<object>()
  #pool: Pool | undefined

  join(): Pick<Pool, 'render'> & { leave(): void } {
    this.#pool ??= new Pool(defaultBounds)
    const pool = this.#pool
    const user = {
      render: pool.render.bind(pool),
      leave: () => {
        if (!this.#users.delete(user) || this.#users.size > 0) return
        pool.close()
        this.#pool = undefined
      },
    }
    this.#users.add(user)
    return user
  }
}
