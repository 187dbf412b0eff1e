import json
import threading
import traceback

import httpx
import pytest

from either import KINDS, Either, Relay, done
from source_recheck import Refused, _transport, connect, connect_async
from world import Handler, denied, serving

ALLOW = {"id": "d", "verdict": "allow", "consumer": "prompt", "checkedSources": 0, "durationMs": 1}
ALLOW |= {"reasons": [], "redo": [], "drop": []}
RUN = {"run": {"id": "r", "actor": "alice", "origin": "user", "labels": {}}}


def scripted(answer, **options):
    """A run of a gateway that answers all else with `answer(request)`."""

    def handle(request):
        return httpx.Response(201, json=RUN) if request.url.path.endswith("/runs") else answer(request)

    client = connect("http://127.0.0.1", "key", transport=httpx.MockTransport(handle), **{"retries": 0, **options})
    return client.run(id="r", actor="alice")


def denial(status, **headers):
    decision = {**ALLOW, "verdict": "deny", "reasons": [{"code": "overloaded", "detail": ""}]}
    return httpx.Response(status, json={"code": "denied", "decision": decision}, headers=headers)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        *[(200, text) for text in ["", "<html>secret", "null", "[]", "{}", '"secret"', "[" * 100_000]],
        (200, json.dumps({"decision": {**ALLOW, "verdict": "deny"}})),
        (302, json.dumps({"decision": ALLOW})),
        (500, json.dumps({"decision": ALLOW})),
        (404, "secret"),
        (409, '{"code": "denied"}'),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_not_the_gateways_allow_is_a_retryable_denial(status, body):
    run = scripted(lambda _: httpx.Response(status, text=body, headers={"location": "/runs", "retry-after": "soon"}))
    with denied("gateway_unavailable") as caught:
        run.gate([])
    assert caught.value.retryable and caught.value.__context__ is None
    assert "secret" not in repr(caught.value.decision)


def test_a_reply_about_something_else_is_not_taken():
    reply = {"decision": ALLOW, "step": {"id": "another"}, "results": []}
    run = scripted(lambda _: httpx.Response(200, json=reply))
    assert run.gate([]).verdict == "allow"
    with denied("gateway_unavailable"):
        run.start("s", uses=[])
    with denied("gateway_unavailable"):
        run.filter([{"step_id": "s"}])


@pytest.mark.parametrize(("status", "tries"), [(503, 3), (409, 1)])
def test_only_a_retryable_denial_is_tried_again_under_one_id_and_after_a_pause(status, tries, monkeypatch):
    bodies, pauses = [], []
    monkeypatch.setattr(_transport.Sleep, "block", lambda sleep: pauses.append(sleep.seconds))

    def answer(request):
        if request.url.path.endswith("/steps"):
            bodies.append(request.content)
        return denial(status, **{"retry-after": "2" if len(bodies) == 1 else "5"})

    with denied("overloaded"):
        scripted(answer, retries=2).start("s", uses=[])
    assert (len(bodies), len(set(bodies)), pauses) == (tries, 1, [2, 5][: tries - 1])
    bodies.clear()
    with denied("overloaded"):
        scripted(lambda request: bodies.append(request) or denial(status, **{"retry-after": "45"}), retries=2).gate([])
    assert len(bodies) == 1, "A denial that asks for a long pause is not tried again."


@pytest.mark.parametrize("kind", KINDS)
def test_a_lost_reply_to_any_request_makes_no_duplicate_and_calls_the_model_once(world, kind):
    either, answered, calls = Either(kind, world), set(), []

    def lose_first(request):
        if (asked := (request.url, request.content)) not in answered:
            answered.add(asked)
            raise httpx.ReadError("reset")

    async def body(step):
        await done(step.call(lambda: calls.append(1), prompt=await done(step.read("docs", "a"))))

    async def story():
        run = await done(either.connect(transport=Relay(after=lose_first)).run(id=world.run.id, actor="alice"))
        await done(run.use(await done(run.step("once", either.function(body), uses=[]))))

    either.play(story())
    assert (calls, len(world.run.steps())) == ([1], 1)


@pytest.mark.parametrize("route", ["steps", "attempts"])
def test_when_no_reply_ever_comes_nothing_is_left_open(world, route):
    def lose(request):
        if request.url.path.endswith(route):
            raise httpx.ReadError("reset")

    run = world.connect(transport=Relay(after=lose), retries=0).run(id=world.run.id, actor="alice")
    with denied("gateway_unavailable"):
        run.step("lost", lambda step: step.call(pytest.fail, prompt="p"), uses=[])
    assert world.statuses() == {"lost": "failed"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["silence", "trickle", "hang-up"])
def test_a_server_that_does_not_answer_is_a_retryable_denial(world, kind, fault):
    has_ended, either = threading.Event(), Either(kind, world)

    class Faulty(Handler):
        def do_POST(self):
            self.close_connection = True
            if fault == "trickle":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while fault != "hang-up" and not has_ended.wait(0.01):
                self.wfile.write(b" " if fault == "trickle" else b"")

    async def story():
        await done(either.connect(timeout=0.2, retries=0).run(actor="alice"))

    with serving(Faulty) as world.url, denied("gateway_unavailable") as caught:
        try:
            either.play(story())
        finally:
            has_ended.set()
    assert caught.value.retryable
    assert world.key not in "".join(traceback.format_exception(caught.value))


def test_a_proxy_is_used_but_not_for_loopback(world, monkeypatch):
    asked = []

    class Proxy(Handler):
        def do_POST(self):
            asked.append(self.path)
            self.body()
            self.reply(201, RUN)

    with serving(Proxy) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        world.connect().run(actor="alice")
        with connect("http://gateway.invalid/base/?query", "key") as client:
            client.run(id="r", actor="alice")
    assert asked == ["http://gateway.invalid/base/v1/projects/default/runs"]


def test_a_wrong_key_is_no_denial_and_a_closed_client_says_so(world):
    with connect(world.url, "wrong") as client, pytest.raises(Refused) as caught:
        client.run(actor="alice")
    assert (caught.value.code, caught.value.status) == ("unauthenticated", 401)
    with pytest.raises(RuntimeError, match="closed"):
        client.run(actor="alice")


@pytest.mark.parametrize("make", [connect, connect_async])
@pytest.mark.parametrize(
    "wrong",
    [
        *[
            {"url": url}
            for url in [
                None,
                "127.0.0.1:8787",
                "ftp://127.0.0.1",
                "http://u:secret@127.0.0.1",
                "http://127.0.0.1:99999",
            ]
        ],
        *[{"key": key} for key in [None, "", "secret\nmore", "secrét"]],
        *[{"project": "../keys"}, {"timeout": 0}, {"timeout": float("nan")}, {"retries": -1}, {"transport": 1}],
    ],
    ids=str,
)
def test_a_wrong_option_is_named_and_never_quoted(make, wrong):
    with pytest.raises((TypeError, ValueError), match=f"`{next(iter(wrong))}`") as caught:
        make(**{"url": "http://127.0.0.1", "key": "key", **wrong})
    assert "secr" not in str(caught.value) and caught.value.__context__ is None
