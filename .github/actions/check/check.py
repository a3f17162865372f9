"""Run apportion's checks and, on a pull request, publish the diff. See docs/ci.md."""

import hashlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

TOKEN = os.environ.pop("GITHUB_TOKEN")  # the tool reads untrusted files and has no use for it
ENVIRONMENTS = os.environ["ENVIRONMENTS"].split()
OUTPUT = [f"out/{name}" for name in ENVIRONMENTS] or ["out"]
LABEL = os.environ["LABEL"]
LIVE, TRACE = os.environ["LIVE"], os.environ["TRACE"]
# Each shard of a fleet finds its own comment by this first line.
MARKER = f"<!-- apportion {hashlib.sha256(' '.join(ENVIRONMENTS).encode()).hexdigest()[:8]} -->\n"
AUTHOR = "github-actions[bot]"
PAGE_SIZE = 100


def main() -> int:
    if os.environ["GITHUB_EVENT_NAME"] == "pull_request":
        return review(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))
    # With no base everything is checked. A shard may still name an environment that was just removed.
    names = [name for name in ENVIRONMENTS if exists(name)]
    if ENVIRONMENTS and not names:
        return 0
    return check(names)


def check(names: list[str], *options: str) -> int:
    command = ["apportion", "check", "--kubeconform", "--format=github", *options, "--", *names]
    return int(subprocess.call(command) != 0)


def exists(name: str) -> bool:
    return any(map(os.path.exists, (f"out/{name}", f"environments/{name}.yaml", f"environments/{name}.yml")))


def review(event: dict[str, Any]) -> int:
    pull = event["pull_request"]
    issue = f"issues/{pull['number']}"
    comment = find_comment(issue)

    # The label approves one commit: the head when it was added. A label that outlives a push, because a
    # fork's token cannot remove it, therefore allows nothing.
    approval = f"{MARKER}<!-- allowed {pull['head']['sha']} -->\n"
    labelled = any(label["name"] == LABEL for label in pull["labels"])
    just_labelled = event["action"] == "labeled" and event["label"]["name"] == LABEL
    recorded = comment.get("body", "").startswith(approval)
    allowed = labelled and (just_labelled or recorded or labelled_since_push(event))
    if labelled and not allowed:
        write("DELETE", f"{issue}/labels/{quote(LABEL, safe='')}")

    base = f"origin/{pull['base']['ref']}"
    code, text = check_change(base, allowed)
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(text)
    body = {"body": (approval if allowed else MARKER) + "\n" + text}
    if comment:
        write("PATCH", f"issues/comments/{comment['id']}", body)
    elif touches(base, OUTPUT) or (code and touches(base, ["crds"])):
        write("POST", f"{issue}/comments", body)
    return code


def labelled_since_push(event: dict[str, Any]) -> bool:
    """Whether GitHub's own records show that the label was added after the head commit arrived.

    The run that the label started may have recorded nothing: a second label cancels it, and on a fork it
    cannot write. Times are GitHub's, in UTC and of one format, so they compare as text.
    """
    if event["action"] == "synchronize":
        return False
    pull = event["pull_request"]
    pushed = first_run_of_head(pull["head"])
    return pushed is not None and any(
        entry["event"] == "labeled" and entry["label"]["name"] == LABEL and entry["created_at"] > pushed
        for entry in every_page(f"issues/{pull['number']}/events")
    )


def first_run_of_head(head: dict[str, Any]) -> str | None:
    """When the branch last moved to its head commit. A commit's own date is whatever its author says."""
    query = urlencode({"event": "pull_request", "branch": head["ref"], "per_page": PAGE_SIZE})
    try:
        runs = call("GET", f"actions/runs?{query}")["workflow_runs"]
    except HTTPError as error:
        if error.code != 403:
            raise
        print("::warning::Cannot tell which commit the label approved. Give the job `actions: read`.")
        return None
    source = (head["repo"] or {}).get("id")  # forks can have branches of the same name
    own = [run for run in runs if (run["head_repository"] or {}).get("id") == source]
    own.sort(key=lambda run: run["created_at"], reverse=True)
    since_push = itertools.takewhile(lambda run: run["head_sha"] == head["sha"], own)
    return min((run["created_at"] for run in since_push), default=None)


def check_change(base: str, allowed: bool) -> tuple[int, str]:
    """Check what the change can reach. Returns the exit code and the review."""
    options = [f"--base={base}", f"--to-allow=add the label {LABEL}"]
    if allowed:
        options.append("--allow-destructive")
    remarks = []
    for option, path, if_missing in (
        ("--live", LIVE, "No snapshot was taken, so this review does not know what runs now."),
        ("--trace", TRACE, "The trace is missing, so no past jobs were replayed."),
    ):
        if os.path.exists(path):
            options.append(f"{option}={path}")
        elif path:  # a fork's run has no credentials to fetch it with
            remarks.append(if_missing)
    with tempfile.TemporaryDirectory() as folder:
        comment = Path(folder, "comment.md")
        comment.touch()
        code = check(ENVIRONMENTS, *options, f"--comment={comment}")
        text = comment.read_text(encoding="utf-8")
    text = text or "apportion could not compare this change. The job's log says why.\n"
    if allowed:
        remarks.append(f"The label `{LABEL}` allows destructive changes until the next push.")
    return code, text + "".join(f"\n{remark}\n" for remark in remarks)


def touches(base: str, folders: list[str]) -> bool:
    return subprocess.call(["git", "diff", "--quiet", f"{base}...HEAD", "--", *folders]) != 0


def find_comment(issue: str) -> dict[str, Any]:
    """Our comment, or nothing. Anyone can type the marker, so the author counts too."""
    for comment in every_page(f"{issue}/comments"):
        if (comment["user"] or {}).get("login") == AUTHOR and comment["body"].startswith(MARKER):
            return comment
    return {}


def every_page(path: str) -> Iterator[dict[str, Any]]:
    for page in itertools.count(1):
        items = call("GET", f"{path}?per_page={PAGE_SIZE}&page={page}")
        yield from items
        if len(items) < PAGE_SIZE:
            return


def write(method: str, path: str, body: dict[str, str] | None = None) -> None:
    try:
        call(method, path, body)
    except HTTPError as error:
        if error.code == 403:
            print("::notice::This token cannot write, as on a fork's pull request. See the job summary.")
        elif (method, error.code) != ("DELETE", 404):  # another shard may have removed the label
            raise


def call(method: str, path: str, body: dict[str, str] | None = None) -> Any:
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}",
        method=method,
        data=json.dumps(body).encode() if body else None,
        headers={
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {TOKEN}",
            "Content-Type": "application/json",
        },
    )
    with urlopen(request, timeout=30) as response:
        return json.load(response)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"::error::The check could not finish: {error}")
