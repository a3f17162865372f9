"""All that the GitHub action runs for a pull request that changes one environment, once it is installed."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from tests.ci.github import TOKEN, Api

from benchmarks import peer
from benchmarks.rows import APPORTION, ENVIRONMENT, Bench, Line, apportion, committed_copy, edit
from benchmarks.timing import Command, run

ACTION = Path(__file__).parent.parent / ".github/actions/check/check.py"


def pull_request(bench: Bench) -> Iterator[Line]:
    """The action's own script, which talks to the tests' mock of GitHub's API."""
    root = _checkout(bench.whole_fleet)
    with Api() as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        theirs, ours = bench.time(peer.render(bench.whole_fleet), _action(root, api.url))
        api.shutdown()
    if ENVIRONMENT not in api.comments[0]["body"]:
        sys.exit("The action's comment does not show the change.")
    yield Line("The action, on a change to one environment", ours, "Helm, kubeconform", theirs, 0.1)


def _checkout(fleet: Path) -> Path:
    """A copy of the fleet, one commit ahead of origin/main."""
    root = committed_copy(fleet, "pull-request")
    run(apportion(root, *edit(33)))
    run(apportion(root, "render", ENVIRONMENT))
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for arguments in (
        ["update-ref", "refs/remotes/origin/main", "HEAD"],
        ["commit", "-a", "--message=change"],
    ):
        subprocess.run([*git, *arguments], cwd=root, check=True, capture_output=True)
    return root


def _action(root: Path, api_url: str) -> Command:
    pull = {"number": 7, "head": {"sha": "0" * 40}, "base": {"ref": "main"}, "labels": []}
    event = root.with_name("event.json")
    event.write_text(json.dumps({"action": "synchronize", "pull_request": pull}))
    variables = {
        "PATH": f"{Path(APPORTION).parent}:{os.environ['PATH']}",
        "no_proxy": "127.0.0.1",
        "ENVIRONMENTS": "",
        "LABEL": "allow-destructive",
        "LIVE": "",
        "TRACE": "",
        "GITHUB_API_URL": api_url,
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": event,
        "GITHUB_REPOSITORY": "example/fleet",
        "GITHUB_STEP_SUMMARY": root.with_name("summary.md"),
        "GITHUB_TOKEN": TOKEN,
    }
    settings = [f"{name}={value}" for name, value in variables.items()]
    return Command(["env", *settings, sys.executable, str(ACTION)], root)
