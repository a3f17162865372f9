"""The files with which a repository starts."""

from pathlib import Path

from apportion.spec.repository import ENVIRONMENTS, confine, spec_files

_STARTER = Path(__file__).resolve().parent.parent / "starter"


def write_starter() -> tuple[list[str], list[str]]:
    """The files that were created, and those that were there already."""
    spec = next(iter(spec_files().values()), f"{ENVIRONMENTS}/dev.yaml")
    files = {
        spec: (_STARTER / "environment.yaml").read_bytes(),
        ".github/workflows/apportion.yaml": (_STARTER / "workflow.yaml").read_bytes(),
        ".gitattributes": b"/out/** text eol=lf\n",
    }
    created, kept = [], []
    for name, content in files.items():
        path = Path(confine(name))
        if path.exists():
            kept.append(name)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            created.append(name)
    return created, kept
