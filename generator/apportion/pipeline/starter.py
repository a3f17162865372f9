"""The files with which a repository starts."""

import re
from pathlib import Path

from apportion.kube.atomic import write_files
from apportion.kube.findings import Location, Refusal
from apportion.pipeline.outlines import read_fleet
from apportion.spec.repository import ENVIRONMENTS, confine, spec_files
from apportion.spec.rules import CONFLICT

_STARTER = Path(__file__).resolve().parent.parent / "starter"
_BASE = "base/org.yaml"
_SAMPLE_TEAMS = {"teams/product/chat.yaml": "@example/chat", "teams/science/bio.yaml": "@example/bio"}
# GitHub reads the first of these that exists, so a new file must not hide one that is in use.
_CODEOWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_PLAIN_LINE = re.compile(r"[\w./-]+ [\w.+-]*@[\w./-]+")  # a path that is no pattern, and one owner


def write_starter(*, with_teams: bool) -> tuple[list[str], list[str]]:
    """Write the starter files that are missing. Returns the files created, and the files already there."""
    spec = next(iter(spec_files().values()), f"{ENVIRONMENTS}/dev.yaml")
    files = _organisation(spec) if with_teams else {spec: _read("environment.yaml")}
    files[".github/workflows/apportion.yaml"] = _read("workflow.yaml")
    files[".gitattributes"] = b"/out/** text eol=lf\n"
    kept = [name for name in files if Path(confine(name)).exists()]
    created = [name for name in files if name not in kept]
    write_files({name: files[name] for name in created})
    return created, kept


def _organisation(spec: str) -> dict[str, bytes]:
    """A spec with team files, and their CODEOWNERS. Sample teams are never added to a fleet that exists."""
    files = {spec: _read("teams/environment.yaml")}
    if Path(spec).exists():
        owners = _owners_of_existing_teams(spec)
    else:
        files |= {f"{ENVIRONMENTS}/{name}": _read(f"teams/{name}") for name in (_BASE, *_SAMPLE_TEAMS)}
        owners = {f"{ENVIRONMENTS}/{name}": owner for name, owner in _SAMPLE_TEAMS.items()}
    lines = "".join(f"/{file} {owner}\n" for file, owner in sorted(owners.items()))
    codeowners = next((name for name in _CODEOWNERS if Path(name).exists()), _CODEOWNERS[0])
    return files | {codeowners: _read("teams/CODEOWNERS") + lines.encode()}


def _owners_of_existing_teams(spec: str) -> dict[str, str]:
    """By team file, its `owner` if that is a handle or an address. The other files stay the platform's."""
    fleet = read_fleet(spec_files())
    teams = [team for layers in fleet.values() for team in layers.organisation.teams.values()]
    if not teams:
        hint = (
            "add `teams: {from: teams}` and a team file, or run this in an empty folder for a layout to copy"
        )
        raise Refusal(CONFLICT.at(Location(spec), "there is a spec already, and it has no teams", hint))
    owners = {team.file: str(team.body.data.get("owner")) for team in teams}
    return {file: owner for file, owner in owners.items() if _PLAIN_LINE.fullmatch(f"{file} {owner}")}


def _read(name: str) -> bytes:
    return (_STARTER / name).read_bytes()
