import os
import sys

import pytest

# Before an engine is imported, so that nothing is ever sent to a vendor.
os.environ.update(LANGSMITH_TRACING="false", LANGSMITH_TRACING_V2="false", LANGCHAIN_TRACING_V2="false")
os.environ.update(LANGCHAIN_TRACING="false", LANGSMITH_OTEL_ENABLED="false", LANGGRAPH_CLI_NO_ANALYTICS="1")


def pytest_pycollect_makemodule(module_path, parent):
    return Unsupported.from_parent(parent, path=module_path) if sys.version_info < (3, 11) else None


class Unsupported(pytest.Module):
    def collect(self):
        pytest.skip("LangGraph and LangChain need Python 3.11.")


@pytest.fixture(params=["blocking", "async"])
def drive(request):
    from engine_kit import Driver

    return Driver(request.param == "async")
