# The configuration inside the image. Mount your own over it.
database: ${DATABASE}
listen: 0.0.0.0:8787
ledger:
  keyFile: /data/ledger.key
providers:
  docs: { type: files, root: /sources }
