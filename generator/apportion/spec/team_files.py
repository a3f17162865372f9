"""Reading a folder of team files. `COHORT/NAME.yaml` is the body of the queue NAME, in the cohort COHORT."""

import os
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec import Struct

from apportion.kube.documents import read_documents
from apportion.kube.fields import Json
from apportion.kube.findings import Finding, Location, Origin, Refusal
from apportion.kube.manifest import FileOrigin
from apportion.kube.rules import LIMIT
from apportion.kube.source import Source
from apportion.spec import rules
from apportion.spec.merging import Layer, map_at
from apportion.spec.read_once import once
from apportion.spec.repository import Drafts, confine

MAX_TEAMS = 10_000
MAX_FILE_BYTES = 64 * 1024
MAX_VALUES = 20_000  # in one file, once its aliases are expanded


class TeamFile(Struct):
    """One team's file as it is written, whatever the environment."""

    name: str
    cohort: str
    file: str  # from the repository's root
    body: Layer  # without `environments`
    environments: dict[str, Layer | None]  # by name or pattern; None where the team is not there
    has_wildcards: bool  # in a key of `environments`

    @property
    def parts(self) -> list[Layer]:
        """The body and every entry of `environments`."""
        return [self.body, *filter(None, self.environments.values())]

    def patterns_for(self, environment: str) -> list[str]:
        """The keys of `environments` that apply to an environment, in order."""
        if self.has_wildcards:
            return list(_matching(environment, tuple(self.environments)))
        return [environment] if environment in self.environments else []

    def locate(self, *path: str | int) -> Location:
        return self.body.origin.locate(path)


def matches(environment: str, pattern: str) -> bool:
    """Whether a key under a team's `environments` names or matches an environment."""
    return pattern == environment or fnmatchcase(environment, pattern)


@lru_cache(maxsize=1024)
def _matching(environment: str, patterns: tuple[str, ...]) -> list[str]:
    """Many teams list the same environments, so those are matched once."""
    return [pattern for pattern in patterns if matches(environment, pattern)]


class TeamFolder(Struct):
    """The teams of one folder by name, and what is wrong with their files."""

    teams: dict[str, TeamFile] = {}
    findings: list[Finding] = []
    complete: bool = True  # false if a file could not be read
    vetted: dict[frozenset[str], "TeamFolder"] = {}  # a cache of `team_rights.vet`, by `teams.may`


def read_teams(path: str, named_at: Origin, drafts: Drafts | None) -> TeamFolder:
    """Read a folder of teams. Raises Refusal if it is missing, outside the repository or too large."""
    folder = confine(path, named_at)
    drafts = drafts or {}
    return once(("teams", folder, *drafts.items()), lambda: _read_folder(folder, named_at, drafts))


def _read_folder(folder: str, named_at: Origin, drafts: Drafts) -> TeamFolder:
    if not os.path.isdir(folder):
        hint = f"add a file such as {folder}/COHORT/NAME.yaml; `from` is relative to the file that has it"
        raise Refusal(rules.UNDEFINED.at(named_at.locate(()), f"there is no folder {folder}", hint))
    found = TeamFolder()
    for path in _yaml_files(folder, named_at):
        try:
            cohort, name = _cohort_and_name(path, folder, found)
            found.teams[name] = _read_team(name, cohort, _source(path, drafts), found.findings)
        except Refusal as refusal:
            found.findings += refusal.findings
            found.complete = False
    return found


def _yaml_files(folder: str, named_at: Origin) -> list[str]:
    """The YAML files in and below a folder. Hidden ones are left out, as they are in environments/."""
    files, folders = [], [folder]
    for parent in folders:
        for entry in sorted(os.scandir(parent), key=lambda entry: entry.name):
            path = f"{parent}/{entry.name}"
            if entry.name.startswith("."):
                continue
            if entry.is_symlink():
                message = "a folder of teams cannot hold a link, since its target has other owners"
                raise Refusal(rules.BAD_VALUE.at(Location(path), message, "put the file itself here"))
            if entry.is_dir():
                folders.append(path)
            elif entry.name.lower().endswith((".yaml", ".yml")):
                files.append(path)
        if len(files) > MAX_TEAMS or len(folders) > MAX_TEAMS:
            message = f"{folder} holds more than {MAX_TEAMS:,} teams or folders"
            raise Refusal(LIMIT.at(named_at.locate(()), message, "split it by groups of clusters"))
    return files


def _cohort_and_name(path: str, folder: str, found: TeamFolder) -> tuple[str, str]:
    *folders, file_name = path.removeprefix(f"{folder}/").split("/")
    name, _, suffix = file_name.rpartition(".")
    if len(folders) != 1 or suffix != "yaml" or not path.isprintable():
        proper = f"{folder}/{folders[-1] if folders else 'COHORT'}/{name}.yaml"
        hint = f"move it to {proper}, or out of {folder}"
        raise Refusal(rules.BAD_VALUE.at(Location(path, 1), "a team file is COHORT/NAME.yaml", hint))
    if other := found.teams.get(name):
        message = f"{other.file} and {path} both define the team {name}"
        raise Refusal(rules.CONFLICT.at(Location(path, 1), message, "remove or rename one"))
    return folders[0], name


def _source(path: str, drafts: Drafts) -> Source:
    if path in drafts:
        return drafts[path]
    if os.path.getsize(path) > MAX_FILE_BYTES or not os.path.isfile(path):
        message = f"a team file is a plain file of at most {MAX_FILE_BYTES // 1024} KiB"
        raise Refusal(LIMIT.at(Location(path, 1), message, "name environments by pattern, such as prod-*"))
    return Source.read(path, path)


def _read_team(name: str, cohort: str, source: Source, findings: list[Finding]) -> TeamFile:
    documents = read_documents(source, findings, keys_as_typed=True)
    filled = [index for index, document in enumerate(documents) if document is not None]
    if len(filled) > 1:
        location = source.locate(filled[1], ())
        raise Refusal(rules.BAD_VALUE.at(location, "a team file is one document", "remove the --- above"))
    origin = FileOrigin(source, filled[0] if filled else 0)
    data = documents[filled[0]] if filled else {}
    _refuse_too_many_values(data, origin)
    body = _part(data, origin, "a team file")
    environments = _as_map(body.data.pop("environments", {}), origin.within("environments"), "`environments`")
    entries: dict[str, Layer | None] = dict.fromkeys(environments)
    for pattern, entry in environments.items():
        if entry is not None:
            entries[pattern] = _part(entry, origin.within("environments", pattern), f"`{pattern}`")
    return TeamFile(name, cohort, source.name, body, entries, not set("*?[").isdisjoint("".join(entries)))


def _refuse_too_many_values(data: object, origin: FileOrigin) -> None:
    values = [data]
    for value in values:
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > MAX_VALUES:
            message = f"this team file holds more than {MAX_VALUES:,} values"
            raise Refusal(LIMIT.at(origin.locate(()), message, "use fewer aliases"))


def _part(data: object, origin: FileOrigin, what: str) -> Layer:
    """The body of a queue. It is copied as deep as it is changed, since an alias may share it."""
    part = Layer(origin, dict(_as_map(data, origin, what)))
    if quota := map_at(part.data, "quota"):
        part.data["quota"] = dict(quota)
    part.lengthen_quotas([()])
    return part


def _as_map(data: object, origin: FileOrigin, what: str) -> Json:
    if not isinstance(data, dict):
        hint = "write keys and values, as in `environments: {prod: {quota: {h100: 8 gpus}}}`"
        raise Refusal(rules.BAD_VALUE.at(origin.locate(()), f"{what} must be a map", hint))
    return data
