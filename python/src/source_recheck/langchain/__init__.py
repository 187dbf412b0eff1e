"""Gates an agent of LangChain's `create_agent`, and any retriever. See docs/python-engines.md."""

from .._engine_versions import LANGCHAIN, require

require("langchain", LANGCHAIN)

from ..adapter import current_async_step, current_step  # noqa: E402
from ..langgraph import Rewind  # noqa: E402
from ._gate import Gate  # noqa: E402
from ._retriever import GatedRetriever  # noqa: E402

__all__ = ["Gate", "GatedRetriever", "Rewind", "current_async_step", "current_step"]
