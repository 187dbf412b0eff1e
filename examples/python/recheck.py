"""The HTTP API of source-recheck, on the standard library alone. Outputs are strings."""

import hashlib
import json
import urllib.error
import urllib.request
from contextlib import suppress


class Denied(Exception):
    """The message names no source, since engines show messages to the model."""

    def __init__(self, problem):
        self.decision = problem["decision"]
        self.retryable = problem["retryable"]
        super().__init__("Denied: " + ", ".join(sorted({reason["code"] for reason in self.decision["reasons"]})))


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """A proxy's redirect to a page that answers 200 must not look like an allow."""

    def redirect_request(self, *_):
        return None


def sha256(text):
    return hashlib.sha256(text.encode("utf-8")).hexdigest()


class Run:
    def __init__(self, url, key, run_id, actor, project="default"):
        self.root, self.key, self.id = f"{url.rstrip('/')}/v1/projects/{project}", key, run_id
        self.post("/runs", {"id": run_id, "actor": actor})

    def post(self, path, body):
        """Raises unless the gateway answers 2xx."""
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        request = urllib.request.Request(self.root + path, json.dumps(body).encode(), headers)
        try:
            with urllib.request.build_opener(NoRedirects).open(request, timeout=4) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            if error.headers.get_content_type() != "application/problem+json":
                raise
            problem = json.load(error)
            if problem["code"] == "denied":
                raise Denied(problem) from None
            raise RuntimeError(f"{problem['code']}: {problem['detail']}") from None

    def step(self, name, uses, body):
        """Runs body(step) only if the gate allows the handles in `uses`, and returns a handle to its output."""
        claims = [{"step": handle["step"], "outputSha256": sha256(handle["value"])} for handle in uses]
        step = Step(self, self.post(f"/runs/{self.id}/steps", {"name": name, "uses": claims})["step"]["id"])
        try:
            value = body(step)
            outcome = {"outcome": "succeeded", "outputSha256": sha256(value)}
        except BaseException:
            with suppress(Exception):
                self.post(f"/steps/{step.id}/finish", {"outcome": "failed"})
            raise
        status = self.post(f"/steps/{step.id}/finish", outcome)["step"]["status"]
        if status != "succeeded":
            raise RuntimeError(f"The step ended {status}.")
        return {"value": value, "step": step.id}

    def repair(self, denial):
        """Discards the stale steps, and returns the names of those to run again, parents first."""
        redo = denial.decision["redo"]
        if redo:
            self.post(f"/runs/{self.id}/discard", {"steps": [entry["step"] for entry in redo]})
        return [entry["name"] for entry in redo]


class Step:
    def __init__(self, run, step_id):
        self.run, self.id = run, step_id

    def read(self, provider, source_id):
        body = {"sources": [{"provider": provider, "id": source_id}]}
        return self.run.post(f"/steps/{self.id}/read", body)["items"][0]

    def call(self, prompt, included, send):
        """Passes the gate, records the manifest, runs send(), and settles the attempt."""
        manifest = {"promptSha256": sha256(prompt), "included": included}
        attempt = self.run.post(f"/steps/{self.id}/attempts", manifest)["attempt"]["id"]
        delivery = "failed"
        try:
            answer = send()
            delivery = "responded"
            return answer
        finally:
            self.run.post(f"/attempts/{attempt}/settle", {"delivery": delivery})
