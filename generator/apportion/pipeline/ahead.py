"""The gate on a second core, while the first renders one environment.

The second process loads the gate's schemas while the first still imports and reads the spec, and judges each
object as soon as it is rendered. It only finds out which objects pass. All others go through the gate as
usual, where their lines are known, so nothing is lost if it stops early or dies.
"""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import DecodeError, json

from apportion.gate.admission import Gate
from apportion.gate.catalog import Catalog
from apportion.gate.crds import defined_by
from apportion.gate.verdict import Accepted, Verdict
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json
from apportion.kube.findings import Location
from apportion.kube.manifest import Manifest, of_kind
from apportion.kube.versions import Versions

_MOST_REFUSED = 20  # past that, judging them twice is a waste


class GateAhead:
    """The first process's end of the pipes. Call `begin`, then `send` for each object, then `verdicts`."""

    def __init__(self, requests: int, answers: int) -> None:
        self._requests, self._answers = os.fdopen(requests, "wb"), os.fdopen(answers, "rb")
        self._sent: list[Json] = []

    def begin(self, versions: Versions, pinned_crds: Sequence[Manifest]) -> None:
        self._write([versions, [crd.data for crd in pinned_crds]])

    def send(self, manifest: Manifest) -> None:
        self._sent.append(manifest.data)
        self._write(manifest.data)

    def verdicts(self, manifests: list[Manifest]) -> list[Verdict]:
        """The verdicts on those that passed, unless they have changed or a CRD among them defines them."""
        self._finish_sending()
        try:
            answers = json.decode(self._answers.read(), type=list[Accepted | None])
        except DecodeError:  # the process has died
            return []
        by_data = dict(zip(map(id, self._sent), answers, strict=False))
        defined = {defined_by(crd.data) for crd in of_kind(manifests, kinds.CRD)}
        return [
            accepted.verdict_on(manifest)
            for manifest in manifests
            if (accepted := by_data.get(id(manifest.data))) and manifest.type not in defined
        ]

    def close(self) -> None:
        """Close both pipes, which ends the second process."""
        self._answers.close()
        self._finish_sending()

    def _finish_sending(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()

    def _write(self, value: Any) -> None:
        with contextlib.suppress(BrokenPipeError):  # the process has stopped early
            self._requests.write(json.encode(value) + b"\n")


@contextlib.contextmanager
def gate_ahead() -> Iterator[GateAhead]:
    """Start the second process, and end it with the block."""
    (their_requests, our_requests), (our_answers, their_answers) = os.pipe(), os.pipe()
    if not (child := os.fork()):
        try:
            os.close(our_requests)
            os.close(our_answers)
            _serve(their_requests, their_answers)
        finally:
            os._exit(0)
    os.close(their_requests)
    os.close(their_answers)
    ahead = GateAhead(our_requests, our_answers)
    try:
        yield ahead
    finally:
        ahead.close()
        with contextlib.suppress(ChildProcessError):  # whoever started us may have children reaped at once
            os.waitpid(child, 0)


class _Nowhere:
    """The origin of an object in the second process, whose findings nobody sees."""

    def locate(self, path: FieldPath) -> Location:
        return Location("")


def _serve(requests: int, answers: int) -> None:
    """Answer only when all is read, so that neither process waits for the other to empty a pipe."""
    from apportion.gate import cel, stages  # noqa: F401

    Catalog(Versions(), []).find(kinds.CLUSTER_QUEUE)  # these load what nearly every environment needs
    cel.compile("true", ("self", "oldSelf"))
    with open(requests, "rb") as lines:
        accepted = list(_judged(lines))
    with open(answers, "wb") as stream:
        stream.write(json.encode(accepted))


def _judged(lines: Iterator[bytes]) -> Iterator[Accepted | None]:
    versions, crds = json.decode(next(lines), type=tuple[Versions, list[Json]])
    gate, refused = Gate(versions, [Manifest.of(crd, _Nowhere()) for crd in crds]), 0
    for line in lines:
        verdict = gate.admit(Manifest.of(json.decode(line), _Nowhere()))
        if not verdict.findings:
            yield Accepted.of(verdict)
        elif (refused := refused + 1) <= _MOST_REFUSED:
            yield None
        else:
            return
