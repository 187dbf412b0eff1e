database: ./data/recheck.db
providers:
  docs: { type: files, root: ./docs, access: ./access.yaml }
