"""The folders of a user's repository, whose root is the working directory, and the fence around them."""

from pathlib import Path

from apportion.kube.findings import Location, Refusal
from apportion.kube.source import Source
from apportion.spec import rules

ENVIRONMENTS = "environments"
OUT = "out"
CRDS = "crds"
TEMPLATES = "templates"


def spec_files() -> dict[str, str]:
    """The spec file of each environment."""
    files: dict[str, str] = {}
    for path in sorted(Path(ENVIRONMENTS).glob("*.*")):
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith("."):
            if path.stem in files:
                message = f"{files[path.stem]} and {path} both define the environment {path.stem}"
                raise Refusal(rules.CONFLICT.at(Location(str(path), 1), message, "remove or rename one"))
            files[path.stem] = path.as_posix()
    return files


def confine(path: str, named_at: Location | None) -> str:
    """The real place of a path, from the root. Refuses one that leads out of the repository or into .git."""
    try:
        inside = Path(path).resolve().relative_to(Path.cwd())
        if ".git" not in (part.lower() for part in inside.parts):
            return inside.as_posix()
    except (ValueError, RuntimeError):  # outside, or a loop of links
        pass
    hint = "keep the file itself in the repository, not a link to it"
    raise Refusal(rules.OUTSIDE_REPOSITORY.at(named_at, f"{path} leads out of the repository", hint))


def read_inside(path: str, named_at: Location | None = None) -> Source:
    """Read a file of the repository."""
    file = confine(path, named_at or Location(path))
    if not Path(file).is_file():
        from apportion.kube.findings import near_match

        siblings = (sibling.name for sibling in Path(file).parent.glob("*"))
        hint = near_match(Path(file).name, siblings, "paths are relative to the file that names them")
        raise Refusal(rules.UNDEFINED.at(named_at or Location(path), f"there is no file {file}", hint))
    return Source.read(file, file)
