"""Finds the options that make a model read what its vendor has kept from earlier calls."""

import re
from collections.abc import Iterator, Mapping

# OpenAI, xAI, Google and Anthropic use the first five. Agent services use the others.
_VENDOR_STATE = re.compile(
    r"(use)?previous\w*id|conversation(id)?|cachedcontent|container(id)?|reuselastcontainer|threadid|sessionid|resume"
)
# The keys under which options are nested. Messages and schemas, which may hold any key, are not searched.
_NESTED = re.compile(r"tools|environment|extrabody|(model)?kwargs|bound|runnable|fallbacks|defaultconfig")


def vendor_state_in(options: object) -> Iterator[str]:
    """`options` is a model, a binding around one, a list or a dict."""
    if isinstance(options, (list, tuple)):
        for each in options:
            yield from vendor_state_in(each)
        return
    members = options if isinstance(options, Mapping) else getattr(options, "__dict__", {})
    for name, value in members.items():
        key = str(name).lower().replace("_", "")
        if _NESTED.fullmatch(key):
            yield from vendor_state_in(value)
        # A container with no id is a new one.
        elif _VENDOR_STATE.fullmatch(key) and (value.get("id") if isinstance(value, Mapping) else value):
            yield name
