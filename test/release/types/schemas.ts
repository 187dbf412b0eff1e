// Compiled by types.test.ts, never run: the plain types that are published must say what the schemas say.
import { expectTypeOf } from 'vitest'
import type { z } from 'zod'
import type { configuredSchemas } from '#built/extension/config.js'
import type { ConfiguredEntry } from '#built/extension/entry-types.js'
import type { GatewayOptions } from '#built/gateway/options.js'
import type { settingsSchema } from '#built/gateway/settings.js'
import type { replies } from '#built/protocol/replies.js'
import type { refSchema, usesSchema } from '#built/protocol/shapes.js'
import type { Ref, Replies, Uses } from '#built/protocol/types.js'

type Flat<T> = { [Key in keyof T]: T[Key] }
type ByType<Entry extends { type: string }> = { [Each in Entry as Each['type']]: Flat<Each> }

expectTypeOf<Flat<Replies>>().toEqualTypeOf<{ [Name in keyof typeof replies]: z.output<(typeof replies)[Name]> }>()
expectTypeOf<Ref>().toEqualTypeOf<z.output<typeof refSchema>>()
expectTypeOf<Uses>().toEqualTypeOf<z.output<typeof usesSchema>>()
expectTypeOf<GatewayOptions>().toEqualTypeOf<z.input<typeof settingsSchema>>()
expectTypeOf<ByType<ConfiguredEntry>>().toEqualTypeOf<ByType<z.input<(typeof configuredSchemas)[number]>>>()
