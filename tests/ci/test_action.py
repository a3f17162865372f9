"""The action's check, run against a local repository and a mock of the API."""

import json
import shutil
import sys
import threading

import pytest
import yaml
from ci.github import BOT, REPOSITORY, TOKEN, Api, run_step

pytestmark = pytest.mark.skipif(not shutil.which("kubeconform"), reason="needs `make kubeconform`")

LABEL = "allow-destructive"
SPEC = """
provider: coreweave
pools:
  h100: {{instanceType: gd-8xh100ib-i128, nodes: {nodes}}}
queues:
  research: {{namespaces: [research], quota: {{h100: {research} gpus}}}}

  # Far enough from the other queue for Git to merge edits to both.

  serving: {{namespaces: [serving], quota: {{h100: {serving} gpus}}}}
"""


def spec(nodes=4, research=8, serving=8):
    return SPEC.format(nodes=nodes, research=research, serving=serving)


class PullRequest:
    def __init__(self, repo, api, action, temp):
        self.repo, self.api, self.action, self.temp = repo, api, action, temp
        (temp / "apportion").symlink_to(sys.prefix)  # where the install step puts the tool
        self.push(spec())
        self.merge()

    def push(self, text, name="prod"):
        assert self.repo.render(text, name).code == 0
        self.repo.commit()

    def merge(self):
        self.repo.git("update-ref", "refs/remotes/origin/main", "HEAD")

    def label(self, name, **options):
        self.api.add_label(name)
        return self.check("labeled", label={"name": name}, **options)

    def cancelled_run(self):
        self.api.start_run(self.repo.git("rev-parse", "HEAD"))

    def check(
        self, action="synchronize", event="pull_request", environments=None, live="", trace="", **payload
    ):
        pull = {
            "number": 7,
            "head": {"sha": self.repo.git("rev-parse", "HEAD"), "ref": "topic", "repo": REPOSITORY},
            "base": {"ref": "main"},
            "labels": [{"name": name} for name in self.api.labels],
        }
        self.api.start_run(pull["head"]["sha"])
        (self.temp / "event.json").write_text(json.dumps({"action": action, "pull_request": pull} | payload))
        (self.temp / "summary.md").write_text("")
        definition = yaml.safe_load((self.action / "action.yaml").read_text())
        contexts = {f"inputs.{name}": entry["default"] for name, entry in definition["inputs"].items()}
        contexts |= {"inputs.live": str(live), "inputs.trace": str(trace)}
        contexts |= {"github.token": TOKEN} | ({"inputs.environments": environments} if environments else {})
        variables = {
            "GITHUB_ACTION_PATH": str(self.action),
            "GITHUB_API_URL": self.api.url,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(self.temp / "event.json"),
            "GITHUB_REPOSITORY": "example/fleet",
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary.md"),
            "RUNNER_TEMP": str(self.temp),
        }
        result = run_step(definition["runs"]["steps"][-1], self.repo.root, variables, contexts)
        self.log, self.summary = result.stdout + result.stderr, (self.temp / "summary.md").read_text()
        print(self.log, self.summary)
        assert "Traceback" not in self.log
        return result.returncode


@pytest.fixture
def api():
    with Api() as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.shutdown()


@pytest.fixture
def pull(repo, api, project, tmp_path_factory):
    return PullRequest(repo, api, project / ".github/actions/check", tmp_path_factory.mktemp("runner"))


def test_the_diff_is_the_summary_and_one_comment_updated_in_place(pull, api):
    for _ in range(100):  # ours lands on the second page
        api.comment("someone", "looks good")
    pull.push(spec(research=11))
    assert pull.check("opened") == 0
    assert "research" in pull.summary
    assert api.comments[-1]["body"].endswith(pull.summary)

    pull.push(spec(serving=13))
    assert pull.check() == 0
    [ours] = [comment for comment in api.comments if comment["user"]["login"] == BOT]
    assert "serving" in ours["body"]
    assert "research" not in ours["body"]


def test_a_pull_request_that_leaves_the_output_alone_gets_no_comment(pull, api):
    pull.repo.write("NOTES.md", "text")
    pull.repo.commit()
    assert pull.check("opened") == 0
    assert api.comments == []


def test_the_label_allows_a_destructive_change_until_the_next_push(pull, api):
    pull.push(spec(nodes=3))
    assert pull.check("opened") == 1
    assert f"add the label {LABEL}" in pull.summary
    assert pull.label(LABEL) == 0
    assert pull.label("capacity") == 0

    pull.push(spec(nodes=2))
    assert pull.check() == 1
    assert api.labels == ["capacity"]


def test_on_a_fork_a_label_that_cannot_be_cleared_allows_no_later_push(pull, api):
    api.read_only = True
    pull.push(spec(nodes=3))
    assert pull.label(LABEL) == 0
    assert "h100" in pull.summary
    assert "::notice::" in pull.log

    pull.push(spec(nodes=2))
    assert pull.label("capacity") == 1
    assert LABEL in api.labels


@pytest.mark.parametrize("is_fork", [False, True])
def test_a_second_label_that_cancels_the_approving_run_keeps_the_approval(pull, api, is_fork):
    api.read_only = is_fork
    pull.push(spec(nodes=3))
    pull.cancelled_run()
    api.add_label(LABEL)
    pull.cancelled_run()
    assert pull.label("capacity") == 0
    assert api.labels == [LABEL, "capacity"]


def test_a_second_label_that_cancels_the_run_of_a_push_does_not_approve_the_push(pull, api):
    pull.push(spec(nodes=2))
    pull.cancelled_run()
    pull.push(spec(nodes=3))
    pull.cancelled_run()
    api.add_label(LABEL)
    pull.repo.git("reset", "--hard", "HEAD~")  # back to a commit that is older than the label
    pull.cancelled_run()
    assert pull.label("capacity") == 1
    assert api.labels == ["capacity"]


def test_a_run_of_the_same_commit_in_another_fork_does_not_date_the_push(pull, api):
    pull.push(spec(nodes=3))
    api.start_run(pull.repo.git("rev-parse", "HEAD"), {"id": 2})
    api.add_label(LABEL)
    assert pull.label("capacity") == 1


def test_without_the_permission_to_read_runs_only_a_recorded_approval_counts(pull, api):
    api.hides_runs = True
    pull.push(spec(nodes=3))
    api.add_label(LABEL)
    assert pull.label("capacity") == 1
    assert "actions: read" in pull.log
    assert [pull.label(LABEL), pull.label("urgent")] == [0, 0]


def test_a_copy_of_our_comment_by_someone_else_approves_nothing(pull, api):
    api.hides_runs = True
    pull.push(spec(nodes=3))
    assert pull.label(LABEL) == 0
    api.comments[0]["user"]["login"] = "someone"
    assert pull.check("reopened") == 1
    assert [comment["user"]["login"] for comment in api.comments] == ["someone", BOT]


def test_the_merge_queue_catches_two_good_changes_that_overcommit_together(pull, api):
    pull.repo.git("switch", "-c", "other")
    pull.push(spec(research=24))
    pull.repo.git("switch", "main")
    pull.push(spec(serving=24))
    pull.repo.git("merge", "--strategy-option=ours", "other")  # only the generated README conflicts
    assert pull.check(event="merge_group") == 1
    assert "::error file=environments/prod.yaml" in pull.log
    assert "quota-over-capacity" in pull.log
    assert api.comments == []


def test_each_shard_checks_its_own_environments_and_keeps_its_own_comment(pull, api):
    pull.push(spec(), "dev")
    pull.merge()
    pull.push(spec(research=9), "dev")
    pull.push(spec(nodes=3))
    assert [pull.check(environments=name) for name in ("dev", "prod", "dev")] == [0, 1, 0]
    assert ["prod" in comment["body"] for comment in api.comments] == [False, True]


def test_a_shard_reviews_an_environment_that_was_removed(pull):
    pull.push(spec(), "dev")
    pull.merge()
    pull.repo.git("rm", "-r", "environments/dev.yaml", "out/dev")
    pull.repo.commit()
    assert pull.check(environments="dev prod") == 1
    assert pull.label(LABEL, environments="dev prod") == 0
    assert pull.check(environments="misspelt") == 1


def test_a_failing_api_fails_the_check_with_a_message(pull, api):
    api.broken = True
    assert pull.check() == 1
    assert "::error::The check could not finish: HTTP Error 502" in pull.log


def test_a_snapshot_from_an_earlier_step_names_the_jobs_in_the_comment(pull):
    from live.dumps import dump, workload

    running = workload("research/train", 8, running=True)
    (pull.temp / "live.json").write_text(json.dumps(dump(list(pull.repo.objects("prod").values()), running)))
    pull.push(spec(nodes=3))
    assert pull.check(live=pull.temp / "live.json") == 1
    assert "Job/research/train" in (pull.temp / "summary.md").read_text()
    assert pull.check(live=pull.temp / "never-taken.json") == 1
    assert "No snapshot was taken" in (pull.temp / "summary.md").read_text()


def test_a_trace_is_replayed_under_both_sides_in_the_comment(pull):
    (pull.temp / "jobs.csv").write_text("queue,submitted,duration,nvidia.com/gpu\nresearch,0,3600,8\n")
    pull.push(spec(research=4))
    pull.check(trace=pull.temp / "jobs.csv")
    assert "| research | 1 | 0 → 1 |" in pull.summary
    assert pull.check(trace=pull.temp / "never-fetched.csv") == 0
    assert "no past jobs were replayed" in pull.summary


def test_a_pull_request_skips_what_it_cannot_reach_and_main_does_not(pull):
    pull.push(spec(), "dev")
    pull.repo.write("environments/dev.yaml", f"version: 1\n{spec(research=9)}")  # and not rendered
    pull.repo.commit()
    pull.merge()
    pull.push(spec(research=10))
    assert pull.check() == 0
    assert "Skipped 1 environment that no change since origin/main can reach." in pull.log
    assert [pull.check(event=event) for event in ("push", "merge_group")] == [1, 1]
