import subprocess
import sys
import time

import httpx
import pytest

from source_recheck import Denied, connect, local, local_async
from world import COMMAND, denied


@pytest.fixture
def config(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text("alpha")
    # No machine has this address, and `local` must not try it.
    text = "database: recheck.db\nlisten: unused.invalid:1\nproviders: { docs: { type: files, root: docs } }"
    (tmp_path / "source-recheck.yaml").write_text(text)
    return tmp_path / "source-recheck.yaml"


def url_of(client):
    return client._core.connection.root.split("/v1/")[0]


def is_up(url):
    try:
        return httpx.get(f"{url}/healthz", trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_starts_a_gateway_for_the_block_and_ends_it_after_an_error_too(config):
    with pytest.raises(KeyError), local(config, command=COMMAND) as client:
        handle = client.run(actor="alice").step("read", lambda step: step.read("docs", "a.md").text, uses=[])
        raise KeyError
    assert not is_up(url_of(client))
    assert not list(config.parent.glob("admin*.key"))

    with local(config, command=COMMAND) as client:
        assert client.run(actor="alice").use(handle) == "alpha"
        with connect(url_of(client), "another-key") as stranger, pytest.raises(Exception, match="key") as caught:
            stranger.run(actor="alice")
        assert not isinstance(caught.value, Denied)


@pytest.mark.anyio
async def test_does_so_for_async_code_and_finds_the_configuration_by_itself(config, monkeypatch):
    async def read(step):
        return (await step.read("docs", "a.md")).text

    monkeypatch.chdir(config.parent)
    async with local_async(command=COMMAND) as client:
        run = await client.run(actor="alice")
        handle = await run.step("read", read, uses=[])
        (config.parent / "docs/a.md").write_text("changed")
        with denied("source_changed"):
            await run.use(handle)
    assert not is_up(url_of(client))


def test_says_how_to_get_the_command(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    monkeypatch.setenv("PATH", str(config.parent))
    with pytest.raises(FileNotFoundError, match="npm install"), local(config):
        pass


def test_passes_on_why_the_gateway_could_not_start(config):
    config.write_text("database: recheck.db\nproviderz: {}")
    with pytest.raises(RuntimeError, match="providerz is not a known field"), local(config, command=COMMAND):
        pass


def test_the_gateway_ends_when_its_program_is_killed(config):
    program = f"""
import os, source_recheck
with source_recheck.local({str(config)!r}, command={COMMAND!r}) as client:
    print(client._core.connection.root, flush=True)
    os._exit(0)"""
    url = subprocess.check_output([sys.executable, "-c", program], text=True).split("/v1/")[0]
    deadline = time.monotonic() + 60
    while is_up(url):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_its_process_exits_although_nobody_reads_its_log_any_more(config):
    command = [*COMMAND, "serve", "--config", config, "--listen", "127.0.0.1:0", "--stop-with-stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as gateway:
        try:
            assert any(b"listening on" in line for line in gateway.stderr)
            gateway.stderr.close()
            gateway.stdin.close()
            assert gateway.wait(60) == 0
        finally:
            gateway.kill()
