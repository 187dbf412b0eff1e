"""Drafts a reply from a document, and publishes it in a later process. See docs/python.md.

Usage: python3 main.py draft|publish
"""

import json
import os
import sys
from pathlib import Path

from recheck import Denied, Run

STATE = Path("draft.json")


def summarise(step):
    policy = step.read("docs", "refunds.md")
    prompt = f"Summarise: {policy['text']}"
    # Your model call goes in the lambda.
    return step.call(prompt, [policy], lambda: policy["text"].strip())


def main(command):
    run = Run(os.environ["SOURCE_RECHECK_URL"], os.environ["SOURCE_RECHECK_KEY"], "ticket-1", actor="alice")
    try:
        if command == "draft":
            STATE.write_text(json.dumps(run.step("summarise", [], summarise)))
        else:
            draft = json.loads(STATE.read_text())

            def publish(_step):
                Path("published.txt").write_text(draft["value"], encoding="utf-8")
                return "published"

            print(run.step("publish", [draft], publish)["value"])
    except Denied as denial:
        for reason in denial.decision["reasons"]:
            print("denied:", reason["code"], reason.get("source", {}).get("id", ""))
        for name in run.repair(denial):
            print("redo", name)
        sys.exit(3)


if __name__ == "__main__":
    if sys.argv[1:] not in (["draft"], ["publish"]):
        sys.exit(__doc__)
    main(sys.argv[1])
