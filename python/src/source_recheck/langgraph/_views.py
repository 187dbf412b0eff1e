"""What a node gets of the state. The thread itself keeps all of it."""

from __future__ import annotations

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from ._effect_log import recorded_effects
from ._lineage import unique, without_ancestors
from ._options import NodeOptions
from ._rounds import CHAT, NOTE_ID, Judge, Round, effects_note, rounds_of
from ._state import State, Values, as_messages


async def _without(stale: set[Round], rounds: Sequence[Round], state: State, judge: Judge) -> list[BaseMessage]:
    messages = as_messages(state.values[CHAT])
    if not stale:
        return messages
    cut = {message.id for each in stale for message in each.messages}
    note = effects_note(await recorded_effects(judge.run), (each for each in rounds if each not in stale))
    first = next(index for index, message in enumerate(messages) if message.id in cut)
    shown = [*messages[:first], *([note] if note else []), *messages[first:]]
    return [each for each in shown if each is note or (each.id not in cut and not (note and each.id == NOTE_ID))]


async def _rereadable(state: State, judge: Judge) -> list[BaseMessage]:
    """All but what may no longer be read, or would need too much to be reread."""
    rounds = rounds_of(state)
    # These few stand for all the rounds, so that one short filter shows that none must go.
    newest = without_ancestors(unique(step for each in rounds for step in each.steps), state.lineage, rereads=True)
    is_whole = not any(each.calls(answered=False) for each in rounds) and not await judge.dropped(newest, rereads=True)
    return await _without(set() if is_whole else await judge.stale(rounds, rereads=True), rounds, state, judge)


async def _current(state: State, judge: Judge) -> list[BaseMessage]:
    """What is not outdated. The last round stays even if it is, since a hook may be there to check it."""
    rounds = rounds_of(state)
    return await _without(await judge.stale(rounds, rereads=False) - set(rounds[-1:]), rounds, state, judge)


def _calling(state: State) -> list[BaseMessage]:
    """The answer that called the tools, and the results that it has so far."""
    answers = [each for each in rounds_of(state) if isinstance(each.messages[0], AIMessage)]
    return answers[-1].messages if answers else as_messages(state.values[CHAT])


async def view_of(given: Values, state: State, options: NodeOptions, judge: Judge, *, is_tools: bool) -> Values:
    reads = options.reads
    view = {key: value for key, value in given.items() if reads is None or key in reads}
    behind = {key: state.behind_value(key, view[key]) for key in options.optional & view.keys()}
    dropped = await judge.dropped(step for steps in behind.values() for step in steps)
    view = {key: value for key, value in view.items() if not dropped.intersection(behind.get(key, ()))}
    if CHAT not in view or not rounds_of(state):
        return view
    if options.rereads:
        view[CHAT] = await _rereadable(state, judge)
    elif state.schema.rereads:
        if is_tools:
            view[CHAT] = _calling(state)
        elif options.skips_outdated:
            view[CHAT] = await _current(state, judge)
    return view
