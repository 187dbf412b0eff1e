"""Run in a clean environment that has the wheel alone: it must hold all that the manual's first example needs."""

import importlib
import os
import re
import sys
import tempfile
from pathlib import Path

import source_recheck
from project import ROOT, lay_out_project

package = Path(source_recheck.__file__).parent
assert package.is_relative_to(sys.prefix), f"{package} is not the installed package."
assert (package / "py.typed").exists()

for engine in ("langchain", "langgraph"):
    try:
        importlib.import_module(f"source_recheck.{engine}")
    except ImportError as error:
        assert f'extra "{engine}"' in str(error), f"The error does not name the extra: {error}"
    else:
        raise AssertionError(f"{engine} is installed, so this environment is not clean.")

example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)[1]
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    lay_out_project(Path(folder))
    published = []
    exec(example, {"llm": str.upper, "publish": published.append})
    os.chdir(ROOT)
assert published == ["SUMMARISE: REFUNDS WITHIN 30 DAYS."], published
print(f"{package} works.")
