/** Whatever is printed passes here, since even a usage error may repeat an argument. */
export function withoutPasswords(text: string, args: readonly string[]): string {
  const secrets = args.flatMap((arg) => /:\/\/[^:/]*:.*@|password\s*=.*/is.exec(arg) ?? [])
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, secret.startsWith('://') ? '://…@' : '…'), text)
}

export function formatRows(tables: Record<string, number>): string[] {
  const total = Object.values(tables).reduce((sum, rows) => sum + rows, 0)
  const lines = [...Object.entries(tables), ['total', total] as const]
  const width = Math.max(...lines.map(([name]) => name.length))
  return lines.map(([name, rows]) => `${name.padEnd(width)}  ${String(rows).padStart(String(total).length)}`)
}
