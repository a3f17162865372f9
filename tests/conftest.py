import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from apportion.cli import main
from apportion.render import built_in, engine

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Result:
    """What a command printed. `json`, `findings` and `rules` need `--format json`."""

    def __init__(self, result):
        self.code, self.out, self.err = result.exit_code, result.stdout, result.stderr

    def __repr__(self):
        return f"exit {self.code}\n{self.out}{self.err}"

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def findings(self):
        return self.json["findings"]

    def rules(self, severity=None):
        return [finding["rule"] for finding in self.findings if severity in (None, finding["severity"])]


class Repo:
    """A folder in which a user runs the tool."""

    def __init__(self, root):
        self.root = root

    def write(self, name, content):
        """Write bytes, text (dedented), one object, or a list of objects as YAML documents."""
        if isinstance(content, dict | list):
            documents = content if isinstance(content, list) else [content]
            content = "\n---\n".join(json.dumps(document, indent=1) for document in documents)
            content = "---\n" + content if len(documents) > 1 else content
        elif isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n")
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def run(self, *arguments, input=None):
        """Run a command. A traceback fails the test."""
        arguments = ["-C", str(self.root), *map(str, arguments)]
        return Result(CliRunner().invoke(main, arguments, input=input, catch_exceptions=False))

    def report(self, *arguments, input=None):
        """Run a command with `--format json`."""
        return self.run(*arguments, "--format", "json", input=input)

    def render(self, spec, name="test"):
        """Render a spec, given as text without its version, and return the findings' Result."""
        self.write(f"environments/{name}.yaml", "version: 1\n" + textwrap.dedent(spec).lstrip("\n"))
        return self.report("render", name)

    def objects(self, name="test", folder="manifests"):
        """The rendered objects of an environment, by `Kind/name` or `Kind/namespace/name`."""
        found = {}
        for path in sorted((self.root / "out" / name / folder).rglob("*.yaml")):
            data = yaml.load(path.read_bytes(), yaml.CSafeLoader)
            if metadata := data.get("metadata"):
                found["/".join(filter(None, (data["kind"], metadata.get("namespace"), metadata["name"])))] = (
                    data
                )
        return found

    def files(self, folder="out"):
        paths = sorted((self.root / folder).rglob("*"))
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths if path.is_file()}

    def git(self, *arguments):
        identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "init.defaultBranch=main",
        ]
        command = ["git", *identity, *arguments]
        return subprocess.run(
            command, cwd=self.root, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, message="change"):
        if not (self.root / ".git").exists():
            self.git("init")
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


@pytest.fixture(scope="session", autouse=True)
def both_template_engines_agree():
    """Whenever a test has a built-in template rendered, Jinja, which runs users' copies, must write the same."""
    render = built_in.render

    def compared(name, variables):
        text = render(name, variables)
        assert text == engine.template(name, frozenset()).render(variables), name
        return text

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(built_in, "render", compared)
        yield


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path)


@pytest.fixture(scope="session")
def new_repo(tmp_path_factory):
    """Makes a fresh Repo on each call, for property tests."""
    return lambda: Repo(tmp_path_factory.mktemp("repo"))


@pytest.fixture(scope="session")
def project():
    """The root of this project."""
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder with upstream's CRDs and the labelled cases, which are not ours to commit."""
    if not os.environ.get("APPORTION_SHARED"):
        pytest.skip("set APPORTION_SHARED to the folder with upstream/, seeds/ and cases/")
    return Path(os.environ["APPORTION_SHARED"]).resolve()
