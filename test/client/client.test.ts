// One suite for the embedded and the remote gateway.
import { readFileSync, writeFileSync } from 'node:fs'
import { describe, expect, test, vi } from 'vitest'
import { because, doc, kinds, worlds } from './world.js'

describe.each(kinds)('%s', (kind) => {
  const world = worlds(kind)

  test('a handle survives JSON; an edited copy and a changed source are denied', async () => {
    const { run, client, shelf, summarise } = await world()
    const saved = JSON.parse(JSON.stringify(await summarise('a', { at: new Date(0), gone: undefined })))
    const attached = await client.run({ id: run.id, actor: 'alice' })
    expect(await attached.use(saved)).toEqual({ at: '1970-01-01T00:00:00.000Z' })
    await expect(run.use({ ...saved, value: {} })).rejects.toMatchObject(because('output_mismatch'))
    shelf.put('a', 'changed')
    const publish = vi.fn()
    await expect(run.step('publish', { uses: [saved] }, publish)).rejects.toMatchObject({
      ...because('source_changed'),
      status: 409,
      retryable: false,
      message: 'Denied: source_changed.',
    })
    expect(publish).not.toHaveBeenCalled()
  })

  test('attaching needs the actor, but not the labels or the origin', async () => {
    const { client, run } = await world()
    const id = `${run.id}-labelled`
    await client.run({ id, actor: 'alice', origin: 'automated', labels: { team: 'help' } })
    expect((await client.run({ id, actor: 'alice' })).id).toBe(id)
    for (const other of [{ actor: 'bob' }, { origin: 'user' }, { labels: { team: 'other' } }]) {
      await expect(client.run({ id, actor: 'alice', ...other })).rejects.toMatchObject({ code: 'id_conflict' })
    }
  })

  test('a value that is changed while its gate runs is not handed out', async () => {
    const { run, summarise, shelf } = await world()
    const handle = await summarise('a', { text: 'bound' })
    shelf.intercept = () => {
      handle.value.text = 'edited'
    }
    const restored = () => Object.assign(handle, { value: { text: 'bound' } })
    await expect(run.use(handle)).rejects.toMatchObject(because('output_mismatch'))
    expect((await run.filter([restored()])).fresh).toEqual([])
    await expect(run.step('next', { uses: [restored()] }, expect.unreachable)).rejects.toMatchObject(
      because('output_mismatch'),
    )
  })

  test('a source that changes between the read and the call keeps the model from being called', async () => {
    const { run, shelf } = await world()
    const work = run.step('late', { uses: [] }, async (step) => {
      const { text } = await step.read(doc('a'))
      shelf.put('a', 'changed')
      return step.call({ prompt: text }, expect.unreachable)
    })
    await expect(work).rejects.toMatchObject(because('source_changed'))
  })

  test('parallel calls all settle, also when one of them fails the body', async () => {
    const { run, statuses } = await world()
    const both = await run.step('both', { uses: [] }, (step) =>
      Promise.all(['x', 'y'].map((prompt) => step.call({ prompt }, () => prompt))),
    )
    expect(both.value).toEqual(['x', 'y'])
    const failure = new Error('the model is down')
    const work = run.step('one fails', { uses: [] }, (step) =>
      Promise.all([
        step.call({ prompt: 'x' }, () => new Promise(() => {})),
        step.call({ prompt: 'y' }, () => Promise.reject(failure)),
      ]),
    )
    await expect(work).rejects.toBe(failure)
    expect(await statuses()).toEqual({ both: 'succeeded', 'one fails': 'failed' })
    await run.gate('all')
  })

  test('a stream settles when it ends, breaks or is left; one that is dropped leaves the step unbound', async () => {
    const { run, statuses } = await world()
    async function* chunks(error?: Error) {
      yield 'one'
      if (error) throw error
      yield 'two'
    }
    const collect = (name: string, open: () => any, count = 9) =>
      run.step(name, { uses: [] }, async (step) => {
        const seen: string[] = []
        for await (const chunk of step.stream({ prompt: 'p' }, open)) if (seen.push(chunk) === count) break
        return seen.join()
      })
    expect((await collect('whole', () => ReadableStream.from(chunks()))).value).toBe('one,two')
    expect((await collect('left', async () => chunks(), 1)).value).toBe('one')
    await expect(collect('broken', () => chunks(new Error('reset')))).rejects.toThrow('reset')
    await run.gate('all')
    const dropped = run.step('dropped', { uses: [] }, async (step) =>
      (await step.stream({ prompt: 'p' }, () => chunks())).next(),
    )
    const error = await dropped.catch((thrown) => thrown)
    expect(error).toMatchObject(because('attempt_unsettled'))
    expect(await statuses()).toEqual({ whole: 'succeeded', left: 'succeeded', broken: 'failed', dropped: 'unbound' })
    await run.repair(error)
    await run.gate('all')
  })

  test('an output that JSON would empty fails its step', async () => {
    const { run, statuses } = await world()
    await expect(run.step('map', { uses: [] }, () => new Map([[1, 2]]))).rejects.toThrow("can't hold this Map")
    expect(await statuses()).toEqual({ map: 'failed' })
  })

  test('a partial read keeps what it can, and cites give the drift', async () => {
    const { run } = await world()
    await run.step('partial', { uses: [] }, async (step) => {
      const { items, rejected } = await step.read([doc('a'), doc('none')], { partial: true })
      expect([items.map(({ id }) => id), rejected.map(({ code }) => code)]).toEqual([['a'], ['source_missing']])
      step.cite([...items, doc('b')])
    })
    expect((await run.steps())[0].drift).toBe(0.5)
  })

  test('a repair discards what is stale, and names the handles to drop', async () => {
    const { run, client, shelf, summarise, statuses } = await world()
    const [stale, fresh] = [await summarise('a'), await summarise('b')]
    const other = await client.run({ actor: 'alice' })
    const memory = await other.step('memory', { uses: [stale] }, () => 'm')
    const child = await run.step('child', { uses: [stale] }, () => 'c')
    shelf.put('a', 'changed')
    const error = await run.gate([child, fresh, memory, { stepId: 'unknown' }]).catch((thrown) => thrown)
    const { redo, drop } = await run.repair(error)
    expect(redo.map(({ name }) => name)).toEqual(['a', 'child'])
    expect(drop.sort()).toEqual([stale.step, child.step, memory.step, 'unknown'].sort())
    expect(await statuses()).toEqual({ a: 'discarded', b: 'succeeded', child: 'discarded' })
  })

  test('a step can be finished from another callback, and a run can be ended', async () => {
    const { run, shelf, summarise } = await world()
    const source = await summarise('a')
    const step = await run.start('open', { uses: [] })
    await step.within(() => run.use(source))
    await (await step.attempt({ prompt: [{ role: 'user' }], model: 'm', userInput: 'hi' })).settle('responded')
    const handle = await step.finish('done')
    expect(await run.use(handle)).toBe('done')
    shelf.put('a', 'changed')
    await expect(run.use(handle)).rejects.toMatchObject(because('source_changed'))
    await run.end()
    await expect(run.gate([])).rejects.toMatchObject(because('run_ended'))
  })

  test("an agent's own edits pass, also in a nested step, and someone else's does not", async () => {
    const { run, file } = await world()
    await run.step('edit', { uses: 'all' }, async (step) => {
      await step.resolve({ sources: [file.source] })
      await step.write(file.source, 'sécond', () => writeFileSync(file.path, 'sécond'))
      await run.step('again', { uses: [] }, async (inner) => {
        await inner.write(file.source, Buffer.from('third'))
        writeFileSync(file.path, 'third')
      })
    })
    await run.gate('all')
    writeFileSync(file.path, 'foreign')
    await expect(run.gate('all')).rejects.toMatchObject(because('source_changed'))
    const refused = run.step('fixed', { uses: [] }, (step) =>
      step.write(doc('a'), null, () => writeFileSync(file.path, '')),
    )
    await expect(refused).rejects.toMatchObject(because('provider_unsupported'))
    expect(readFileSync(file.path, 'utf8')).toBe('foreign')
  })

  test('lists of over 1,000 entries are taken whole', async () => {
    const { run, shelf, summarise } = await world()
    const ids = Array.from({ length: 1005 }, (_, index) => `many-${index}`)
    for (const id of ids) shelf.put(id, id)
    const read = await run.step('read', { uses: [] }, async (step) => (await step.read(ids.map(doc))).length)
    const resolved = await run.step('resolved', { uses: [] }, async (step) => {
      const { items } = await step.resolve({ sources: ids.map(doc) })
      return step.call({ prompt: 'p' }, () => items.length)
    })
    expect([read.value, resolved.value]).toEqual([1005, 1005])
    const fine = Array(1000).fill(await summarise('b'))
    const joined = await run.step('joined', { uses: [...fine, read] }, () => 'j')
    for (const id of [ids[0], ids[1004]]) {
      shelf.put(id, 'changed')
      expect((await run.filter([...fine, read, resolved, joined])).dropped).toEqual([read, resolved, joined])
      await expect(run.gate([...fine, read])).rejects.toMatchObject(because('source_changed'))
      await expect(run.step('x', { uses: [...fine, read] }, expect.unreachable)).rejects.toMatchObject(
        because('source_changed'),
      )
      shelf.put(id, id)
    }
  })
})
