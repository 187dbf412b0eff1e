"""What the shared scenarios can't say."""

import inspect
import json
import pickle
import traceback

import pytest

import source_recheck
from source_recheck import Denied, NotFound, Ref, Refused, _async, _blocking
from world import denied


def never(*_):
    pytest.fail("This must not run.")


def test_a_denial_names_no_source_and_survives_pickling(world):
    world.shelf.put("secret-plan", "the text")
    handle = json.loads(json.dumps(world.summarise("secret-plan")))
    assert world.run.use(handle) == "the text"
    world.shelf.put("secret-plan", "changed")
    with pytest.raises(Denied) as caught:
        world.run.step("publish", never, uses=[handle])
    denial = pickle.loads(pickle.dumps(caught.value))
    assert repr(denial) == "Denied('Denied: source_changed.')"
    assert (denial.code, denial.status, denial.retryable) == ("denied", 409, False)
    assert denial.decision.reasons[0].source == ("docs", "secret-plan")
    assert denial.decision.redo == [(handle["step"], "secret-plan")]


def test_not_found_holds_nothing_of_its_cause(world):
    world.shelf.forbid("a")
    with pytest.raises(NotFound) as caught:
        world.run.step("read", lambda step: step.read("docs", "a"), uses=[], report_not_found=True)
    assert caught.value.__context__ is None
    assert "forbidden" not in "".join(traceback.format_exception(caught.value))


def test_an_item_has_its_part_and_does_not_print_it(world):
    step = world.run.start("read", uses=[])
    item = step.read("docs", "a", range=(1, 4))
    assert (item.text, item.range) == ("lph", (1, 4))
    assert "lph" not in repr(item)
    assert step.read_all([item]) == [item]
    world.path.write_bytes(b"\xff\x00")
    assert step.read(*world.file).base64 == "/wA="
    with denied("source_changed"):
        step.read("docs", "b", source_hash=item.source_hash)


def test_attaching_needs_the_actor_but_not_the_labels_or_the_origin(world):
    world.client.run(id="r", actor="alice", origin="automated", labels={"team": "help"})
    assert world.client.run(id="r", actor="alice").id == "r"
    for other in [{"actor": "bob"}, {"origin": "user"}, {"labels": {"team": "other"}}]:
        with pytest.raises(Refused) as caught:
            world.client.run(**{"id": "r", "actor": "alice", **other})
        assert pickle.loads(pickle.dumps(caught.value)).code == "id_conflict"


def test_a_value_that_is_changed_while_its_gate_runs_is_not_handed_out(world):
    handle = world.run.step("s", lambda step: {"text": step.read("docs", "a").text}, uses=[])
    world.shelf.on_request = lambda _: handle["value"].update(text="edited")

    def restored():
        handle["value"]["text"] = "alpha"
        return handle

    with denied("output_mismatch"):
        world.run.use(restored())
    with denied("output_mismatch"):
        world.run.step("next", never, uses=[restored()])
    assert world.run.filter([restored()]).reasons[0][0].code == "output_mismatch"


def test_a_handle_that_json_left_without_a_value_passes(world):
    assert world.run.use({"step": world.run.step("s", lambda _: None, uses=[])["step"]}) is None


@pytest.mark.parametrize("error", [ValueError(), StopIteration(), KeyboardInterrupt(), SystemExit()], ids=repr)
def test_whatever_a_model_call_raises_fails_its_step_and_comes_out_as_it_is(world, error):
    def send():
        raise error

    def body(step):
        step.resolve([("docs", "a")])
        return step.call(send, prompt="p", included=[])

    def outer(step):
        step.resolve([("docs", "b")])
        world.run.step("inner", body, uses=[])

    with pytest.raises(type(error)) as caught:
        world.run.step("outer", outer, uses=[])
    assert caught.value is error
    assert world.statuses() == {"outer": "failed", "inner": "failed"}
    assert world.run.gate("all").checked_sources == 1


async def coroutine_function(*_):
    never()


def generator_function(*_):
    yield never()


async def async_generator_function(*_):
    yield never()


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("lazy", [coroutine_function, generator_function, async_generator_function])
@pytest.mark.parametrize(
    "body",
    [
        lambda step, lazy, world: lazy(),
        lambda step, lazy, world: step.call(lazy, prompt="p"),
        lambda step, lazy, world: step.within(lazy),
        lambda step, lazy, world: step.mutate([world.file], lazy),
        lambda step, lazy, world: step.write(world.file, "second", lazy),
    ],
)
def test_work_that_would_run_after_its_step_is_refused(world, lazy, body):
    with pytest.raises(TypeError, match=r"connect_async|step\.stream"):
        world.run.step("lazy", lambda step: body(step, lazy, world), uses=[])
    assert world.statuses() == {"lazy": "failed"}


def test_an_output_that_json_cannot_hold_fails_its_step(world):
    with pytest.raises(TypeError, match="type set"):
        world.run.step("set", lambda _: {1}, uses=[])
    assert world.statuses() == {"set": "failed"}


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda run, step: run.step("s", never, uses=None), "`uses` is required"),
        (lambda run, step: run.step("s", never, uses=iter([])), "`uses` is required"),
        (lambda run, step: run.step("s", never, uses={"step": "s", "value": 1}), "`uses` is required"),
        (lambda run, step: run.step("s", never, uses=["a value"]), "Expected a handle"),
        (lambda run, step: run.step("s", "a value", uses=[]), "Expected a function"),
        (lambda run, step: run.step("s", never, uses=[], audience="bob"), "`audience` must be a list"),
        (lambda run, step: run.gate([], audience=[None]), "`audience` must be a list"),
        (lambda run, step: run.step("s", never, uses=[], on_change="skip"), "`on_change`"),
        (lambda run, step: run.filter("all"), "a list of handles"),
        (lambda run, step: run.filter([], max_reread_bytes=-1), "`max_reread_bytes`"),
        (lambda run, step: run.discard("an-id"), "must be a list"),
        (lambda run, step: step.call("an answer", prompt="p"), "Expected a function"),
        (lambda run, step: step.call(never, prompt="p", included=[("docs", "a")]), "Expected an Item"),
        (lambda run, step: step.read_all(("docs", "ab")), "Expected a source"),
        (lambda run, step: step.read("docs", "a", range=range(1, 3)), "`range`"),
        (lambda run, step: step.mutate(("code", "ab"), never), "Expected a source"),
        (lambda run, step: step.write(("code", "a"), 7, never), "`content`"),
        (lambda run, step: step.write(("code", "a"), "\ud800", never), "lone surrogate"),
        (lambda run, step: step.reread(), "on_change"),
    ],
)
def test_a_mistake_is_named(world, mistake, words):
    with pytest.raises((TypeError, ValueError), match=words):
        mistake(world.run, world.run.start("open", uses=[]))
    assert list(world.statuses()) == ["open"]


def test_an_id_with_a_lone_surrogate_is_the_gateways_to_refuse(world):
    with pytest.raises(Refused, match="well-formed"):
        world.run.start("s", uses=[]).read("docs", "a\udc80")


def test_an_attempt_is_settled_by_its_block(world):
    step = world.run.start("s", uses=[])
    with step.attempt(prompt=[{"role": "user"}], model="m", user_input="hi") as answered:
        pass
    with pytest.raises(KeyError), step.attempt(prompt="p") as broken:
        raise KeyError
    with step.attempt(prompt="p") as doubtful:
        doubtful.settle("unknown")
    attempts = [world.api("GET", f"/attempts/{each.id}")["attempt"] for each in (answered, broken, doubtful)]
    assert [attempt["delivery"] for attempt in attempts] == ["responded", "failed", "unknown"]
    assert attempts[0]["model"] == "m" and "userInputSha256" in attempts[0]


def test_cites_give_the_drift(world):
    world.run.step("s", lambda step: step.cite([step.read("docs", "a"), Ref("docs", "b")]), uses=[])
    assert world.run.steps()[0].drift == 0.5


def test_lists_of_over_1000_entries_are_taken_whole(world):
    run, many = world.run, [("docs", f"page-{index}") for index in range(1005)]
    for _, id in many:
        world.shelf.put(id, id)
    read = run.step("read", lambda step: len(step.read_all(many)), uses=[])
    resolved = run.step("resolved", lambda step: step.resolve(many) and step.call(lambda: 1, prompt="p"), uses=[])
    fine = [world.summarise("b")] * 1000
    joined = run.step("joined", lambda _: 1, uses=[*fine, read])
    assert read["value"] == 1005
    for _, id in (many[0], many[-1]):
        world.shelf.put(id, "changed")
        assert run.filter([*fine, read, resolved, joined]).dropped == [read, resolved, joined]
        with denied("source_changed"):
            run.gate([*fine, read])
        with denied("source_changed"):
            run.step("x", never, uses=[*fine, read])
        world.shelf.put(id, id)


def test_a_failed_step_keeps_over_1000_candidates(world):
    many = [("docs", f"page-{index}") for index in range(1005)]
    for _, id in many:
        world.shelf.put(id, id)
    step = world.run.start("fails", uses=[])
    step.resolve(many)
    step.fail()
    assert world.run.gate("all").checked_sources == 1005


def test_a_rereading_step_takes_over_1000_uses(world):
    uses = [*[world.summarise("b")] * 1000, world.summarise("a")]
    world.shelf.put("a", "anew")
    assert world.run.filter(uses[-2:], on_change="reread").changed == [("docs", "a")]

    def catch_up(step):
        note = source_recheck.change_note(step.reread())
        return step.call(lambda: note, prompt=note)

    reply = world.run.step("reply", catch_up, uses=uses, on_change="reread")
    assert "anew" in world.run.use(reply)
    world.shelf.put("b", "changed")
    with denied("source_changed"):
        world.run.use(reply)


@pytest.mark.parametrize("name", ["Client", "Run", "Step", "OpenStep", "Attempt"])
def test_both_kinds_have_the_same_methods_and_options(name):
    def methods(kind):
        return {
            method.replace("aclose", "close"): [
                (each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()
            ]
            for method, function in inspect.getmembers(kind, inspect.isfunction)
            if not method.startswith("_")
        }

    assert methods(getattr(_blocking, name)) == methods(getattr(_async, f"Async{name}"))
