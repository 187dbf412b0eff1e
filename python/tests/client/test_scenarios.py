"""The stories that the TypeScript client is held to as well. scenarios.yaml explains the moves."""

import re

import httpx
import pytest
import yaml

from either import KINDS, Either, Relay, done
from source_recheck import NotFound, Ref, Refused
from source_recheck._types import Resolved
from world import ROOT, denied

SCENARIOS = yaml.safe_load((ROOT / "test/fixtures/clients/scenarios.yaml").read_text("utf-8"))["scenarios"]
OPTIONS = ["consumer", "audience", "onChange", "reportNotFound", "onlyEnforced", "maxRereadBytes"]


class Thrown(Exception):
    code = "thrown"


def flat(moves):
    return [move for entry in moves for move in (flat(entry) if isinstance(entry, list) else [entry])]


def options_of(move):
    return {re.sub("[A-Z]", r"_\g<0>", name).lower(): move[name] for name in OPTIONS if name in move}


class Stage:
    def __init__(self, either):
        self.either, self.world, self.shelf = either, either.world, either.world.shelf
        self.steps, self.handles, self.items = {}, {}, {}
        self.is_gateway_down, self.effects, self.requests, self.denial = False, 0, [], None

    async def perform(self, scenario):
        client, second = (self.either.connect(retries=0, transport=Relay(self.watch)) for _ in range(2))
        self.run = await done(client.run(actor="alice"))
        self.runs = {
            "run": self.run,
            "again": await done(client.run(id=self.run.id, actor="alice")),
            "twin": await done(second.run(id=self.run.id, actor="alice")),
            "other": await done(client.run(actor="alice")),
            "bobs": await done(client.run(actor="bob")),
        }
        self.requests.clear()
        await self.play(scenario)

    def watch(self, request):
        self.requests.append(request.url.path.split("/")[-1])
        if self.is_gateway_down:
            raise httpx.ConnectError("down")

    async def play(self, moves, step=None):
        for move in flat(moves):
            (kind, what), *_ = move.items()
            is_gate = kind in ("step", "start", "use", "gate", "filter")
            by = {**self.steps, **self.runs}[move["by"]] if "by" in move else self.run if is_gate else step
            work, before = getattr(self, f"do_{kind}"), self.effects
            if "raises" in move:
                with pytest.raises((Thrown, NotFound, Refused)) as caught:
                    await done(work(what, move, by))
                assert caught.value.code == move["raises"]
            elif "denied" in move:
                with denied(move["denied"]) as caught:
                    await done(work(what, move, by))
                self.denial = caught.value
                assert self.effects == before, move
            else:
                answer = await done(work(what, move, by))
                assert answer == move.get("gives", answer), move

    def source_of(self, id):
        return self.world.file if id == "file" else ("docs", id)

    def name_of(self, id):
        return next(name for name, step in self.steps.items() if step.id == id)

    def use_of(self, use):
        if isinstance(use, str):
            return self.handles[use]
        return {"step_id": self.steps[use.get("id") or use["unfinished"]].id, "unfinished": "unfinished" in use}

    def uses_of(self, uses):
        return uses if uses == "all" else [self.use_of(use) for use in uses]

    def step_options(self, move):
        return {**options_of(move), **{name: self.uses_of(move.get(name, [])) for name in ("uses", "implied")}}

    def shown(self, found):
        self.items.update((item.id, item) for item in found.items)
        return [item.text for item in found.items] + [reason.code for reason in found.rejected]

    def do_put(self, id, move, _):
        self.shelf.put(id, move["text"], move.get("only"))

    def do_delete(self, id, *_):
        self.shelf.delete(id)

    def do_found(self, found, *_):
        self.shelf.found = found

    def do_edit(self, text, *_):
        return self.world.path.unlink() if text is None else self.world.path.write_text(text, "utf-8")

    def do_mode(self, mode, *_):
        self.world.set_mode(mode)

    def do_outage(self, kind, *_):
        self.is_gateway_down, self.shelf.is_down = kind == "gateway", kind == "provider"

    def do_tamper(self, name, *_):
        self.handles[name] = {**self.handles[name], "value": "edited"}

    def do_throw(self, *_):
        raise Thrown

    def do_requests(self, expected, *_):
        assert self.requests == expected

    async def do_statuses(self, expected, *_):
        assert {step.name: step.status for step in await done(self.run.steps())} == expected

    async def do_step(self, name, move, run):
        async def body(step):
            self.steps[name] = step
            self.effects += "body" not in move
            await self.play(move.get("body", []), step)
            return move.get("returns", name)

        self.handles[name] = await done(run.step(name, self.either.function(body), **self.step_options(move)))

    async def do_start(self, name, move, run):
        self.steps[name] = await done(run.start(name, **self.step_options(move)))

    def do_within(self, name, move, _):
        return self.steps[name].within(self.either.function(lambda: self.play(move["body"], self.steps[name])))

    async def do_finish(self, name, *_):
        self.handles[name] = await done(self.steps[name].finish(name))

    def do_fail(self, name, *_):
        return self.steps[name].fail()

    def do_flush(self, name, *_):
        return self.steps[name].flush()

    def do_use(self, name, move, gates):
        return gates.use(self.handles[name], **options_of(move))

    async def do_gate(self, uses, move, gates):
        return (await done(gates.gate(self.uses_of(uses), **options_of(move)))).verdict

    async def do_filter(self, uses, move, gates):
        result = await done(gates.filter(self.uses_of(uses), **options_of(move)))
        return [self.name_of(handle["step"]) for handle in result.fresh]

    async def do_repair(self, *_):
        redo, drop = await done(self.run.repair(self.denial))
        return {"redo": [entry.name for entry in redo], "drop": sorted(map(self.name_of, drop))}

    def do_end(self, *_):
        return self.run.end()

    async def do_read(self, ids, move, step):
        refs = [Ref(*self.source_of(id), quote=move.get("quote")) for id in ids]
        if move.get("partial"):
            return self.shown(await done(step.read_partial(refs)))
        return self.shown(Resolved(await done(step.read_all(refs))))

    async def do_resolve(self, ids, move, step):
        return self.shown(await done(step.resolve(map(self.source_of, ids), **options_of(move))))

    async def do_search(self, goal, _, step):
        return self.shown(await done(step.search("docs", goal)))

    async def do_reread(self, limit, _, step):
        return self.shown(Resolved(await done(step.reread(max_bytes=None if limit == "all" else limit))))

    def do_attempt(self, prompt, _, step):
        return step.attempt(prompt=prompt)

    async def do_call(self, prompt, move, step):
        def send():
            self.effects += 1

        if "evidence" not in move:
            included = [self.items[id] for id in move["included"]] if "included" in move else None
            return await done(step.call(send, prompt=prompt, included=included))
        attempt = await done(step.attempt(prompt=prompt))
        item = await done(attempt.evidence(("docs", move["evidence"])))
        await done(attempt.settle("responded"))
        return item.text

    def do_write(self, text, _, step):
        return step.write(self.world.file, text, lambda: self.do_edit(text))

    def do_mutate(self, body, move, step):
        return step.mutate(move.get("provider", [self.world.file]), self.either.function(lambda: self.play(body, step)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(world, kind, name):
    either = Either(kind, world)
    either.play(Stage(either).perform(SCENARIOS[name]))
