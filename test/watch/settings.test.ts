import { expect, test } from 'vitest'
import { settingsSchema } from '../../src/gateway/settings.js'

const webhook = { url: 'https://hooks.example/recheck', secret: `whsec_${Buffer.alloc(32, 7).toString('base64')}` }
const mistakeOf = (change: object) =>
  settingsSchema.safeParse({ watch: { schedule: '0 * * * *', webhook, ...change } }).error?.issues[0]
const minutes = (count: number) => `${Array.from({ length: count }, (_, index) => index * 4)} * * * *`

test.each(['7 * * * *', '*/5 * * * *', ' */30  9-17 * * MON-FRI ', minutes(12)])('%s is a schedule', (schedule) => {
  expect(mistakeOf({ schedule })).toBeUndefined()
})

test.each([
  ...['*', '*/4', '*/0', '0-59', '0-59/5', '5/1', '0,*', '*/5,1'].map((minute) => [
    `${minute} * * * *`,
    'as its minute',
  ]),
  [minutes(13), 'as its minute'],
  ['*/5 * * * * *', 'five fields'],
  ['@hourly', 'five fields'],
  ['60 * * * *', 'is not a cron schedule'],
  ['0 0 31 2 *', 'names no time to come'],
])('%s is refused', (schedule, message) => {
  expect(mistakeOf({ schedule })?.message).toContain(message)
})

test.each([
  ['timezone', { timezone: 'Mars/Olympus' }],
  ['maxSweepsPerDay', { maxSweepsPerDay: 0 }],
  ['url', { webhook: { ...webhook, url: 'file:///tmp/hook' } }],
  ['url', { webhook: { ...webhook, url: 'https://user:password@hooks.example/' } }],
  ['secret', { webhook: { ...webhook, secret: 'whsec_c2hvcnQ=' } }],
  ['secret', { webhook: { ...webhook, secret: `${webhook.secret} whsec_c2hvcnQ=` } }],
])('a wrong %s is refused', (key, change) => {
  expect(mistakeOf(change)?.path.at(-1)).toBe(key)
})
