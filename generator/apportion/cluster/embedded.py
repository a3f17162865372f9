"""Configuration that travels as text inside a ConfigMap."""

from typing import Any

from apportion.kube.documents import read_documents
from apportion.kube.findings import Refusal
from apportion.kube.source import Source


def read_embedded(text: Any) -> Any:
    """The first YAML or JSON document of a ConfigMap's value, or None if there is none that can be read."""
    try:
        return next(iter(read_documents(Source("", text), [])), None) if isinstance(text, str) else None
    except Refusal:
        return None
