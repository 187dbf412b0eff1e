"""A real gateway for the tests, and a provider whose pages they change."""

import json
import threading
import uuid
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from source_recheck import Denied, connect, connect_async
from source_recheck._local import LocalGateway

ROOT = Path(__file__).resolve().parents[2]
COMMAND = ["node", str(ROOT / "dist/src/cli/main.js")]


@contextmanager
def denied(code):
    """The block must be denied with this reason."""
    with pytest.raises(Denied) as caught:
        yield caught
    assert code in [reason.code for reason in caught.value.decision.reasons]


class Shelf:
    """One project's pages of the provider `docs`."""

    def __init__(self):
        self.pages = {}
        #: The bodies of the gateway's requests.
        self.asked = []
        #: What a search answers.
        self.found = {"candidates": [], "references": []}
        self.is_down = False
        #: Called with each request's body, before it is answered.
        self.on_request = None

    def put(self, id, text, only=None):
        """`only` lists who may read it."""
        self.pages[id] = (text, only)

    def forbid(self, id):
        self.put(id, self.pages[id][0], only=[])

    def delete(self, id):
        del self.pages[id]

    def answer(self, id, actor):
        if id not in self.pages:
            return {"id": id, "status": "missing"}
        text, only = self.pages[id]
        if only is not None and actor not in only:
            return {"id": id, "status": "forbidden"}
        return {"id": id, "status": "ok", "text": text}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def body(self):
        return self.rfile.read(int(self.headers["content-length"]))

    def reply(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """Callers hang up on purpose."""


@contextmanager
def serving(handler):
    """Gives the address of a server on loopback."""
    with Server(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def gateway_in(folder):
    """Has the providers `docs`, over HTTP, and `code`, a writable folder. Gives a function that makes a `World`."""
    shelves = defaultdict(Shelf)

    class Wiki(Handler):
        def do_POST(self):
            request = json.loads(self.body())
            shelf = shelves[request["project"]]
            shelf.asked.append(request)
            if shelf.on_request:
                shelf.on_request(request)
            if shelf.is_down:
                return self.reply(500, {})
            if self.path.endswith("/resolve"):
                return self.reply(200, shelf.found)
            self.reply(200, {"sources": [shelf.answer(each["id"], request["actor"]) for each in request["sources"]]})

    def new_world():
        project = uuid.uuid4().hex
        return World(url, gateway.key, project, shelves[project], folder / "code")

    (folder / "code").mkdir()
    with serving(Wiki) as wiki:
        providers = {"docs": {"type": "http", "url": wiki}, "code": {"type": "files", "root": "code", "writable": True}}
        (folder / "source-recheck.json").write_text(json.dumps({"database": "recheck.db", "providers": providers}))
        gateway = LocalGateway(folder / "source-recheck.json", COMMAND)
        try:
            url = gateway.url()
            yield new_world
        finally:
            gateway.stop()


class World:
    """A new project, in which `docs` has the pages `a` and `b`, and `code` has the file `world.file`."""

    def __init__(self, url, key, project, shelf, code):
        self.url, self.key, self.project, self.shelf, self.code = url, key, project, shelf, code
        self.clients = []
        self.set_mode("enforce")
        shelf.put("a", "alpha")
        shelf.put("b", "beta")
        self.file, self.path = ("code", project), code / project
        self.path.write_text("first")
        self.client = self.connect()
        self.run = self.client.run(actor="alice")

    def api(self, method, path="", body=None):
        """Calls a route of this project, with the admin key."""
        url, headers = f"{self.url}/v1/projects/{self.project}{path}", {"authorization": f"Bearer {self.key}"}
        reply = httpx.request(method, url, json=body, headers=headers, trust_env=False, verify=False, timeout=30)
        return reply.raise_for_status().json()

    def set_mode(self, mode, **more):
        self.api("PUT", body={"mode": mode, **more})

    def connect(self, **options):
        self.clients.append(connect(self.url, self.key, **{"project": self.project, "timeout": 30, **options}))
        return self.clients[-1]

    def connect_async(self, **options):
        return connect_async(self.url, self.key, **{"project": self.project, "timeout": 30, **options})

    def summarise(self, id, run=None):
        """A step named `id` that reads that page, and answers with its text."""

        def body(step):
            page = step.read("docs", id)
            return step.call(lambda: page.text, prompt=page.text)

        return (run or self.run).step(id, body, uses=[])

    def statuses(self, run=None):
        return {step.name: step.status for step in (run or self.run).steps()}

    def close(self):
        for client in self.clients:
            client.close()
