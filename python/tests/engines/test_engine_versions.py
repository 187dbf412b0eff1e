"""Each adapter says what it needs when its engine is absent, or was not checked."""

import importlib
import importlib.metadata
import sys

import pytest
import tomllib

from source_recheck import _engine_versions
from world import ROOT


@pytest.mark.parametrize("engine", ["langgraph", "langchain"])
@pytest.mark.parametrize(
    ("installed", "words"), [(None, "is not installed"), ("1.0.9", "not checked"), ("1.10.0", "not checked")]
)
def test_the_import_names_the_versions(monkeypatch, engine, installed, words):
    def version(name):
        return importlib.metadata.version(name) if name != engine else installed or importlib.metadata.version("absent")

    monkeypatch.setattr(_engine_versions, "version", version)
    monkeypatch.delitem(sys.modules, f"source_recheck.{engine}", raising=False)
    with pytest.raises(ImportError, match=f'needs {engine}>=.*{words}.*extra "{engine}"'):
        importlib.import_module(f"source_recheck.{engine}")


def test_the_extras_install_what_was_checked():
    extras = tomllib.loads((ROOT / "python/pyproject.toml").read_text())["project"]["optional-dependencies"]
    for extra, packages in ("langgraph", _engine_versions.LANGGRAPH), ("langchain", _engine_versions.LANGCHAIN):
        assert extras[extra] == [f"{name}>={oldest},<{beyond}" for name, (oldest, beyond) in packages.items()]
