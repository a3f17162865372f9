"""Enough of GitHub to run the action's steps: a runner's variables, and a mock of the API on loopback."""

import json
import os
import re
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "token-for-tests"
BOT = "github-actions[bot]"


def run_step(step, folder, variables, contexts=None):
    """Run a `run` step as the runner does. An expression must be one of `contexts`."""
    own = {
        name: re.sub(r"\$\{\{ (.*?) \}\}", lambda match: contexts[match[1]], value)
        for name, value in step.get("env", {}).items()
    }
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder)} | variables | own,
        capture_output=True,
        text=True,
    )


class Api(HTTPServer):
    """The comments and labels of pull request 7 of example/fleet."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.comments, self.labels = [], []
        self.read_only = self.broken = False

    def comment(self, author, body):
        self.comments.append({"id": len(self.comments) + 1, "user": {"login": author}, "body": body})
        return self.comments[-1]

    def answer(self, method, path, query, body):
        if self.broken:
            return 502, {}
        if method != "GET" and self.read_only:
            return 403, {"message": "Resource not accessible by integration"}
        if len(body.get("body", "")) > 65536:
            return 422, {"message": "Body is too long"}
        match method, path.removeprefix("/repos/example/fleet/issues/").split("/"):
            case "GET", ["7", "comments"]:
                size, page = int(query["per_page"][0]), int(query["page"][0])
                return 200, self.comments[size * (page - 1) : size * page]
            case "POST", ["7", "comments"]:
                return 201, self.comment(BOT, body["body"])
            case "PATCH", ["comments", number]:
                self.comments[int(number) - 1].update(body)
                return 200, self.comments[int(number) - 1]
            case "DELETE", ["7", "labels", name] if unquote(name) in self.labels:
                self.labels.remove(unquote(name))
                return 200, [{"name": label} for label in self.labels]
        return 404, {"message": "Not Found"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        code, answer = 401, {}
        if self.headers["Authorization"] == f"Bearer {TOKEN}":
            code, answer = self.server.answer(self.command, url.path, parse_qs(url.query), body)
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *arguments):
        pass
