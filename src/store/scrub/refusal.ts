/** Nothing was written. The message names the cause and the way out, and holds no stored value. A command exits 3. */
export class Refusal extends Error {
  override name = 'Refusal'
}
