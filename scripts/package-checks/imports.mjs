// Runs in the project where the packages are installed.
for (const specifier of process.argv.slice(2)) {
  if (Object.keys(await import(specifier)).length === 0) throw new Error(`${specifier} exports nothing.`)
}
