"""Gates each node of a LangGraph graph. See docs/python-engines.md."""

from .._engine_versions import LANGGRAPH, require

require("langgraph", LANGGRAPH)

from ..adapter import current_async_step, current_step  # noqa: E402
from ._gate import Gate  # noqa: E402
from ._repair import Rewind  # noqa: E402
from ._rereading import with_changes, with_changes_async  # noqa: E402

__all__ = ["Gate", "Rewind", "current_async_step", "current_step", "with_changes", "with_changes_async"]
