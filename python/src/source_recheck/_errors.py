"""What the client raises. Each error can be pickled, so that it crosses a process."""

from collections.abc import Sequence

from ._types import Decision, Reason, Redo


class Denied(Exception):
    """A gate said no. The message names no source, since engines show messages to the model."""

    code = "denied"

    def __init__(self, decision: Decision, retryable: bool) -> None:
        codes = dict.fromkeys(reason.code for reason in decision.reasons)
        super().__init__(f"Denied: {', '.join(codes)}.")
        self.decision = decision
        self.retryable = retryable
        self.status = 503 if retryable else 409

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.decision, self.retryable), self.__dict__


class Refused(Exception):
    """The gateway refused a request for what it is: a wrong key, a bad id, a closed step."""

    def __init__(self, code: str, status: int, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.status = status

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.code, self.status, str(self)), self.__dict__


class NotFound(Exception):
    """Under `report_not_found`: the one answer for a source that is missing, hidden, revoked or unreadable."""

    code = "source_not_found"


def own_denial(reason: Reason, redo: Sequence[Redo] = ()) -> Denied:
    """A denial that the client reached itself, and that no gateway recorded."""
    return Denied(Decision(None, "deny", reasons=[reason], redo=list(redo)), reason.code == "gateway_unavailable")
