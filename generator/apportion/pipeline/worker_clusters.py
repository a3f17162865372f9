"""Finding the manifests of a MultiKueue manager's workers: each is in the folder of its name, next door."""

import os
import re

from apportion.cluster.view import Cluster
from apportion.kube.findings import Refusal, has_errors
from apportion.pipeline.examine import admit
from apportion.pipeline.reading import read_paths

_FOLDER_NAME = re.compile(r"[a-z0-9][-.a-z0-9]*")


def worker_beside(manager_folder: str, name: str) -> Cluster | None:
    """A worker's cluster. None unless its folder can be read in full, and holds its LocalQueues."""
    parent, own_name = os.path.split(os.path.normpath(manager_folder))
    folder = os.path.join(parent, name)
    if own_name in (".", "..") or not _FOLDER_NAME.fullmatch(name):
        return None
    if not os.path.isdir(folder) or os.path.islink(folder):
        return None
    try:
        inputs = read_paths([folder])
    except Refusal:
        return None
    cluster = admit(inputs).cluster
    if has_errors(inputs.findings) or not (cluster.is_rendered or cluster.local_queues):
        return None
    return cluster
