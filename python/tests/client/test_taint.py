"""Random programs pass text around in every way that the client claims to follow.

Each source holds a marker. On the way `a` is changed or forbidden, and its old marker must then reach no model and no
effect. With nothing changed, nothing may be denied. TAINT_SEEDS sets how many programs are tried.
"""

import asyncio
import contextvars
import os
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from either import KINDS, Either, done, without_loop
from source_recheck import Denied

SEEDS = range(int(os.environ.get("TAINT_SEEDS", 12)))
MOVES = ["read", "resolve", "read by outer", "use", "filter", "call", "stream", "publish", "strike", "nest", "nest"]
OLD, NEW = "old-a", "new-a"


def any_body(rng, depth=0):
    def inner():
        end = rng.choice(["return", "raise", "raise", "stay open"])
        return {"is_elsewhere": rng.random() < 0.5, "end": end, "body": any_body(rng, depth + 1)}

    moves = rng.choices(MOVES if depth < 2 else MOVES[:-2], k=rng.randint(1, 4))
    return [
        (move, [inner() for _ in range(rng.randint(1, 2))] if move == "nest" else rng.choice("aab"), rng.random() < 0.3)
        for move in moves
    ]


def any_program(rng):
    return [
        {
            "uses": rng.choice(["none", "all", "last"]),
            "fails": rng.random() < 0.3,
            "rereads": rng.random() < 0.3,
            "body": any_body(rng),
        }
        for _ in range(rng.randint(1, 3))
    ]


class Quoting(Exception):
    """Stands for an error that quotes what its step has seen."""


class Play:
    """A body and all the bodies in it share `text`, as they would a variable."""

    def __init__(self, either, fault):
        self.either, self.shelf, self.fault = either, either.world.shelf, fault
        self.is_struck, self.leaks, self.denials = False, [], []
        self.rereading, self.caught_up = set(), set()
        self.shelf.put("a", OLD)

    def strike(self):
        if self.fault:
            self.shelf.put("a", *([NEW] if self.fault == "change" else [OLD, []]))
            self.is_struck = True

    def watch(self, text, may_be_corrected=False):
        """Take it before the gate. It answers with what the gate guards."""
        was_struck, sent = self.is_struck, list(text)

        def consume(*_):
            if was_struck and OLD in sent and not (may_be_corrected and NEW in sent):
                self.leaks.append(sent)
            return ["chunk"]

        return consume

    async def surviving(self, work):
        try:
            return await work()
        except Denied as denial:
            assert not denial.retryable
            self.denials.append(denial.decision.reasons)
        except Quoting:
            pass

    async def side_by_side(self, works):
        if self.either.is_async:
            return await asyncio.gather(*[work() for work in works])
        with ThreadPoolExecutor() as pool:
            for future in [pool.submit(contextvars.copy_context().run, without_loop, work()) for work in works]:
                future.result()

    async def without_context(self, work):
        """As the thread of an executor runs it."""
        if self.either.is_async:
            return await contextvars.Context().run(asyncio.ensure_future, work())
        with ThreadPoolExecutor() as pool:
            return pool.submit(without_loop, work()).result()

    async def publish(self, uses, text):
        await done(self.run.step("publish", self.watch(text), uses=uses))

    async def nest(self, inner, steps, text):
        async def body(step):
            await self.perform(inner["body"], [*steps, step], text)
            if inner["end"] == "raise":
                raise Quoting

        home = self.other if inner["is_elsewhere"] else self.run
        if inner["end"] != "stay open":
            return await done(home.step("inner", self.either.function(body), uses=[]))
        step = await done(home.start("open", uses=[]))
        await done(step.within(self.either.function(partial(body, step))))

    async def call(self, step, text, is_stream):
        rereads = step.id in self.rereading
        current = [item.text for item in await done(step.reread())] if rereads else []
        send = self.watch([*text, *current], may_be_corrected=rereads)
        if not is_stream:
            await done(step.call(send, prompt=""))
        elif self.either.is_async:
            assert [chunk async for chunk in step.stream(send, prompt="")]
        else:
            assert list(step.stream(send, prompt=""))
        if NEW in current:
            self.caught_up.add(step.id)

    async def move(self, move, what, steps, text):
        if move in ("read", "read by outer"):
            text.append((await done(steps[-1 if move == "read" else 0].read("docs", what))).text)
        elif move == "resolve":
            text.extend(item.text for item in (await done(steps[-1].resolve([("docs", what)]))).items)
        elif move == "use":
            text.append(await done(self.other.use(self.memories[what])))
        elif move == "filter":
            text.extend(handle["value"] for handle in (await done(self.run.filter([self.memories[what]]))).fresh)
        elif move in ("call", "stream"):
            await self.call(steps[-1], text, move == "stream")
        elif move == "publish":
            await self.publish([], text)
        elif move == "strike":
            self.strike()
        else:
            await self.side_by_side([partial(self.surviving, partial(self.nest, each, steps, text)) for each in what])

    async def perform(self, body, steps, text):
        for move, what, loses_context in body:
            work = partial(self.move, move, what, steps, text)
            # Without a context, only the calls on the body's own run are followed.
            is_followed = move in ("filter", "publish") and len(steps) == 1
            await (self.without_context(work) if loses_context and is_followed else work())

    async def top(self, plan, finished):
        async def body(step):
            started.append({"step_id": step.id, "unfinished": True})
            if plan["rereads"]:
                self.rereading.add(step.id)
            await self.perform(plan["body"], [step], text)
            if plan["fails"]:
                raise Quoting

        started, seen = [], {"none": [], "all": finished, "last": finished[-1:]}[plan["uses"]]
        text = [marker for _, markers in seen for marker in markers]
        uses = "all" if plan["uses"] == "all" else [use for use, _ in seen]
        options = {"uses": uses, "on_change": "reread" if plan["rereads"] else "deny"}
        handle = await self.surviving(lambda: done(self.run.step("top", self.either.function(body), **options)))
        for use in started:
            # A model that was shown the change is trusted to have left the old text behind.
            has_caught_up = use["step_id"] in self.caught_up
            finished.append((handle or use, [marker for marker in text if marker != OLD or not has_caught_up]))

    async def play(self, program):
        client, finished = self.either.connect(), []
        self.run, self.other = [await done(client.run(actor="alice")) for _ in range(2)]
        self.memories = {id: self.either.world.summarise(id) for id in "ab"}
        for plan in program:
            await self.top(plan, finished)
        self.strike()
        for use, text in finished:
            await self.surviving(partial(self.publish, [use], text))
        await self.surviving(partial(self.publish, "all", [marker for _, text in finished for marker in text]))
        return self


@pytest.mark.filterwarnings("ignore:source_recheck")
@pytest.mark.parametrize("kind", KINDS)
def test_no_old_marker_gets_through_and_with_nothing_changed_nothing_is_denied(world, kind):
    either, stopped = Either(kind, world), 0
    for seed in SEEDS:
        rng = random.Random(f"{kind} {seed}")
        program = any_program(rng)
        assert either.play(Play(either, None).play(program)).denials == [], (seed, program)
        struck = either.play(Play(either, rng.choice(["change", "change", "forbid"])).play(program))
        assert struck.leaks == [], (seed, program)
        stopped += len(struck.denials)
    assert stopped
