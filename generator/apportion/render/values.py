"""How a template writes a value, so that a user's text cannot change the structure of the output.

In a YAML template each `{{ value }}` becomes one YAML value, quoted if need be. In a `.md.j2` template it
becomes escaped Markdown. What one of the FILTERS returns is written as it is.
"""

from collections.abc import Callable
from typing import Any

from apportion.kube.documents import to_flow, to_yaml
from apportion.render import markup

MARKDOWN_SUFFIX = ".md.j2"


def as_text(value: Any) -> str:
    """Only plain data is written, so that output never holds an object's address."""
    return value if isinstance(value, str) else to_flow(value)


def as_markdown(value: Any) -> str:
    return markup.markdown(as_text(value))


def _block(value: Any, indent: int = 0) -> str:
    """Block style, with all lines but the first indented."""
    return to_yaml(value, " " * indent)[:-1]


def _mermaid(value: Any) -> str:
    return markup.mermaid(as_text(value))


FILTERS: dict[str, Callable[..., str]] = {"yaml": _block, "raw": as_text, "mermaid": _mermaid}
