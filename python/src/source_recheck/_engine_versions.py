"""The adapters use parts of their engines that are not public, so they run only on releases that were checked."""

import re
from importlib.metadata import PackageNotFoundError, version

#: For each package, the oldest release that was checked, and the first that was not.
LANGGRAPH = {
    "langgraph": ("1.3.6", "1.4"),
    "langgraph-prebuilt": ("1.2.0", "1.3"),
    "langchain-core": ("1.9.6", "2"),
}
LANGCHAIN = {"langchain": ("1.7.1", "1.8"), **LANGGRAPH}


def _release(text: str) -> list[int]:
    match = re.match(r"\d+(\.\d+)*", text)
    return [int(part) for part in match[0].split(".")] if match else []


def require(extra: str, packages: dict[str, tuple[str, str]]) -> None:
    for name, (oldest, beyond) in packages.items():
        try:
            installed = version(name)
        except PackageNotFoundError:
            found = "is not installed"
        else:
            if _release(oldest) <= _release(installed) < _release(beyond):
                continue
            found = f"is at {installed}, which was not checked"
        raise ImportError(
            f"source_recheck.{extra} needs {name}>={oldest},<{beyond}, but that package {found}. "
            f'Install source-recheck with its extra "{extra}", on Python 3.11 or later.'
        )
