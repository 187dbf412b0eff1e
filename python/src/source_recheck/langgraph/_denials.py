"""Gets a denial past all that catches errors."""

from __future__ import annotations

from langgraph.errors import GraphBubbleUp

from .._errors import Denied


class GraphDenied(Denied, GraphBubbleUp):
    """LangGraph and LangChain hand a `GraphBubbleUp` to no retry, fallback or error handler."""


def bubbling(denial: Denied) -> GraphDenied:
    if isinstance(denial, GraphDenied):
        return denial
    return GraphDenied(denial.decision, denial.retryable).with_traceback(denial.__traceback__)


def denial_in(error: BaseException | None) -> Denied | None:
    """Also in an exception group, or as the cause of another error."""
    waiting, visited = [error], set()
    while waiting:
        each = waiting.pop()
        if isinstance(each, Denied):
            return each
        if each is not None and id(each) not in visited:
            visited.add(id(each))
            waiting += [each.__cause__, *getattr(each, "exceptions", ())]
    return None
