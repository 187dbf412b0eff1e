"""The harness of the taint tests.

Each source holds a marker. Once a source is spoilt, its old marker may reach no model and no effect.
TAINT_SEEDS=500 runs more programs, and TAINT_FIRST says with which seed they start.
"""

import os
import random
import re

PAGES = ["a", "b", "c"]


def seeds(quick):
    first = int(os.environ.get("TAINT_FIRST", "0"))
    return range(first, first + int(os.environ.get("TAINT_SEEDS", quick)))


def markers(value):
    return " ".join(sorted(set(re.findall(r"<\w+ \w>", str(value)))))


class Leak(Exception):
    pass


class Taint:
    def __init__(self, world, seed):
        self.shelf = world.shelf
        self.random = random.Random(seed)
        self.page = self.random.choice(PAGES)
        self.fault = self.random.choice([None, "change", "change", "change", "forbid", "delete"])
        self.is_spoilt = False
        self.leaks = []
        for page in PAGES:
            self.shelf.put(page, f"<old {page}>")

    def spoil(self):
        faults = {
            "change": lambda page: self.shelf.put(page, f"<new {page}>"),
            "forbid": self.shelf.forbid,
            "delete": self.shelf.delete,
        }
        if self.fault and not self.is_spoilt:
            faults[self.fault](self.page)
            self.is_spoilt = True

    def sink(self, where, value, may_reread=False):
        """A model that rereads may see the old text of a changed source, but only beside the new."""
        text = str(value)
        is_reread = may_reread and self.fault == "change" and f"\n<new {self.page}>\nEND " in text
        if self.is_spoilt and f"<old {self.page}>" in text and not is_reread:
            self.leaks.append(where)

    def assert_clean(self):
        if self.leaks:
            raise Leak(f"The old text of {self.page} reached {self.leaks} after a {self.fault}.")
