"""One check of 1, 10 and 100 unchanged sources, by this package and by FreshCtx. docs/performance.md has the method.

npm run build && pip install ./python freshctx==0.17.0 && python bench/python/main.py
"""

import json
import os
import platform
import random
import subprocess
import tempfile
import time
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from statistics import median

import freshctx

from source_recheck import local

HERE = Path(__file__).resolve().parent
COMMAND = ["node", HERE.parents[1] / "dist/src/cli/main.js"]
COUNTS, SOURCE_BYTES, DELAY_MS = [1, 10, 100], 4096, 20
ROUNDS, WARM_UPS, CALLS = 7, 2, 9
WORKERS = [1, 4, 8, 16, 32, 64, 100]


def latency_ms(check):
    def once():
        started = time.perf_counter()
        check()
        return (time.perf_counter() - started) * 1000

    return median(once() for _ in range(CALLS))


def our_check(run, provider, ids):
    handle = run.step("read", lambda step: len(step.read_all([(provider, id) for id in ids])), uses=[])

    def check():
        assert run.gate([handle]).checked_sources == len(ids)

    return check


def their_check(folder, locators, **options):
    """Answers with its check at the number of workers that is fastest here, and with that number."""
    settings = {"store": freshctx.MemoryStore(), "audit_path": folder / "audit.jsonl"}
    with freshctx.guard(**settings):
        tokens = [freshctx.observe(locator, **options) for locator in locators]
        with freshctx.reasoning("read", depends_on=tokens) as decision:
            pass

    def with_workers(count):
        guard = freshctx.guard(validation_workers=count, **settings)

        def check():
            result = guard.check(decision)
            assert result.state.value == "CURRENT" and len(result.adapter_results) == len(locators)

        return check

    # Few workers can't be the fastest for many slow sources, and would take long to try.
    least = len(locators) / 16 if options.get("adapter") == "http" else 0
    counts = sorted({min(count, len(locators)) for count in WORKERS if count >= least})
    best = min(counts, key=lambda count: latency_ms(with_workers(count)))
    return with_workers(best), best


def compare(title, ours, theirs, workers):
    rounds = []
    for index in range(WARM_UPS + ROUNDS):
        times = {check: latency_ms(check) for check in ([ours, theirs] if index % 2 else [theirs, ours])}
        rounds.append((times[ours], times[theirs]))
    our_ms, their_ms = zip(*rounds[WARM_UPS:], strict=True)
    ratios = [mine / other for mine, other in rounds[WARM_UPS:]]
    print(
        f"{title:32} {median(ratios):5.2f} of its time ({min(ratios):.2f} to {max(ratios):.2f}): "
        f"{median(our_ms):.1f} ms against {median(their_ms):.2f} ms with {workers} workers",
        flush=True,
    )


@contextmanager
def origin(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", HERE / "origin.mjs", folder, str(DELAY_MS)], **pipes) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"


def main(folder):
    docs, rng = folder / "docs", random.Random(1)
    docs.mkdir()
    ids = [f"page-{index}.txt" for index in range(max(COUNTS))]
    for id in ids:
        (docs / id).write_text(rng.randbytes(SOURCE_BYTES // 2).hex())
    print(f"Python {platform.python_version()}, FreshCtx {version('freshctx')}, {os.cpu_count()} cores")
    with origin(docs) as url:
        providers = {
            "files": {"type": "files", "root": "docs"},
            "web": {"type": "web", "url": f"{url}/"},
            "web-maxConcurrent": {"type": "web", "url": f"{url}/", "maxConcurrent": max(COUNTS)},
            "http": {"type": "http", "url": url},
        }
        (folder / "config.json").write_text(json.dumps({"database": "recheck.db", "providers": providers}))
        with local(folder / "config.json", command=COMMAND) as client:
            run = client.run(actor="alice")
            for count in COUNTS:
                some = ids[:count]
                on_disk = their_check(folder, [docs / id for id in some], root=docs)
                over_http = their_check(folder, [f"{url}/{id}" for id in some], adapter="http")
                for name in providers:
                    theirs = on_disk if name == "files" else over_http
                    compare(f"{count:3} sources, {name}", our_check(run, name, some), *theirs)


if __name__ == "__main__":
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
