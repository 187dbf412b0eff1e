"""The folder that the manual's examples run in."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def lay_out_project(folder):
    (folder / "docs").mkdir()
    (folder / "docs/refunds.md").write_text("Refunds within 30 days.")
    (folder / "source-recheck.yaml").write_text("{ database: r.db, providers: { docs: { type: files, root: docs } } }")
    command = folder / "node_modules/.bin/source-recheck"
    command.parent.mkdir(parents=True)
    command.write_text(f'#!/bin/sh\nexec node "{ROOT}/dist/src/cli/main.js" "$@"\n')
    command.chmod(0o755)
