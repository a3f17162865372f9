"""Run apportion's checks and, on a pull request, publish the diff. See docs/ci.md."""

import hashlib
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

TOKEN = os.environ.pop("GITHUB_TOKEN")  # the tool reads untrusted files and has no use for it
ENVIRONMENTS = os.environ["ENVIRONMENTS"].split()
LABEL = os.environ["LABEL"]
# Each shard of a fleet finds its own comment by this first line.
MARKER = f"<!-- apportion {hashlib.sha256(' '.join(ENVIRONMENTS).encode()).hexdigest()[:8]} -->\n"
AUTHOR = "github-actions[bot]"
PAGE_SIZE = 100


def main() -> int:
    # An environment that this change removes is left to the diff, which also refuses a misspelt name.
    names = [name for name in ENVIRONMENTS if exists(name)]
    codes = []
    if names or not ENVIRONMENTS:
        for command in (["render", "--check", *names], ["validate", "--kubeconform", *selection(names)]):
            codes.append(subprocess.call(["apportion", *command, "--format=github"]))
    if os.environ["GITHUB_EVENT_NAME"] == "pull_request":
        codes.append(review(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())))
    return int(any(codes))


def exists(name: str) -> bool:
    return any(map(os.path.exists, (f"out/{name}", f"environments/{name}.yaml", f"environments/{name}.yml")))


def selection(names: list[str]) -> list[str]:
    return [f"--env={name}" for name in names]


def review(event: dict[str, Any]) -> int:
    pull = event["pull_request"]
    issue = f"issues/{pull['number']}"
    comment = find_comment(issue)

    # The label approves one commit: the head when it was added, which the comment then records. A label
    # that outlives a push, because a fork's token cannot remove it, therefore allows nothing.
    approval = f"{MARKER}<!-- allowed {pull['head']['sha']} -->\n"
    labelled = any(label["name"] == LABEL for label in pull["labels"])
    just_labelled = event["action"] == "labeled" and event["label"]["name"] == LABEL
    allowed = labelled and (just_labelled or comment.get("body", "").startswith(approval))
    if labelled and not allowed:
        write("DELETE", f"{issue}/labels/{quote(LABEL, safe='')}")

    base = f"origin/{pull['base']['ref']}"
    code, text = diff(base, allowed)
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(text)
    body = {"body": (approval if allowed else MARKER) + "\n" + text}
    if comment:
        write("PATCH", f"issues/comments/{comment['id']}", body)
    elif code or touches_output(base):
        write("POST", f"{issue}/comments", body)
    return code


def diff(base: str, allowed: bool) -> tuple[int, str]:
    command = ["apportion", "diff", f"--base={base}", "--format=markdown", *selection(ENVIRONMENTS)]
    if allowed:
        command.append("--allow-destructive")
    result = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    text = result.stdout or "apportion could not compare this change. The job's log says why.\n"
    if allowed:
        text += f"\nThe label `{LABEL}` allows destructive changes until the next push.\n"
    elif result.returncode and "(destructive)" in text:
        text += f"\nIf the destructive changes are intended, add the label `{LABEL}`.\n"
    return result.returncode, text


def touches_output(base: str) -> bool:
    folders = [f"out/{name}" for name in ENVIRONMENTS] or ["out"]
    return subprocess.call(["git", "diff", "--quiet", f"{base}...HEAD", "--", *folders]) != 0


def find_comment(issue: str) -> dict[str, Any]:
    """Our comment, or nothing. Anyone can type the marker, so the author counts too."""
    for page in itertools.count(1):
        comments = call("GET", f"{issue}/comments?per_page={PAGE_SIZE}&page={page}")
        for comment in comments:
            if (comment["user"] or {}).get("login") == AUTHOR and comment["body"].startswith(MARKER):
                return dict(comment)
        if len(comments) < PAGE_SIZE:
            break
    return {}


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
