"""Building one environment in memory: load its spec, render it, then run the gate and the checks."""

from collections.abc import Iterator

from msgspec import Struct

from apportion.cluster.view import Cluster
from apportion.gate.verdict import Verdict
from apportion.kube.findings import Finding, Refusal, has_errors
from apportion.kube.kinds import KUEUE
from apportion.kube.source import Source
from apportion.pipeline.ahead import GateAhead
from apportion.pipeline.examine import admit, examine, in_environment
from apportion.pipeline.files import CONTEXT
from apportion.pipeline.inputs import Inputs, pinned_crds
from apportion.pipeline.managers import check_workers
from apportion.render import includes, secrets
from apportion.render.builder import Builder
from apportion.render.context import ContextOrigin, context_of, context_text
from apportion.render.files import object_files
from apportion.render.header import with_header
from apportion.render.readme import readme
from apportion.render.systems import render_all
from apportion.render.templates import Templates
from apportion.spec.environment import load_environment
from apportion.spec.layers import Layers
from apportion.spec.repository import Drafts, spec_files
from apportion.spec.rules import MISSING_KEY, UNSUPPORTED
from apportion.spec.workers import named_workers

MAX_ERRORS = 5_000  # a loop in a template can repeat one mistake a million times


class Build(Struct):
    """How far an environment got, and what was found on the way."""

    findings: list[Finding]
    builder: Builder | None = None  # None if the spec is too broken to render
    cluster: Cluster | None = None  # the objects as the gate saw them, if they reached it
    files: dict[str, bytes] = {}  # by path within out/NAME; empty if there are errors


def build(
    name: str, file: str | Layers, drafts: Drafts | None = None, ahead: GateAhead | None = None
) -> Build:
    """Build the environment from its spec's file, or from the layers read from that. Nothing is written."""
    result = Build([])
    try:
        _build(name, file, drafts, ahead, result)
    except Refusal as refusal:
        result.findings += refusal.findings
    result.findings = in_environment(name, result.findings)
    return result


def _build(
    name: str, file: str | Layers, drafts: Drafts | None, ahead: GateAhead | None, result: Build
) -> None:
    findings = result.findings
    builder, included = _load(name, file, drafts, findings)
    if not has_errors(findings):
        builder.workers = _workers(builder, drafts, findings)
    if has_errors(findings):
        includes.render(builder, included)  # mistakes in included files are worth reporting too
        findings += builder.findings
        return

    result.builder = builder
    if ahead:
        ahead.begin(builder.spec.versions, builder.crds)
        builder.on_adding = ahead.send
    render_all(builder, included)
    texts = object_files(builder)
    if has_errors(builder.findings):  # the gate would only report what follows from those
        findings += builder.findings
        return

    inputs = _inputs(builder)
    known = ahead.verdicts(inputs.manifests) if ahead else []
    examination = examine(inputs, known=known, most_errors=MAX_ERRORS)
    result.cluster = examination.cluster
    findings += [*examination.findings, *_without_namespace(examination.verdicts)]
    findings += (finding for manifest in inputs.manifests for finding in secrets.plain_secret(manifest))
    if not has_errors(findings):
        texts |= {CONTEXT: context_text(inputs.context), "README.md": readme(builder, examination.cluster)}
    findings += builder.findings
    if not has_errors(findings):
        result.files = {path: with_header(path, text) for path, text in texts.items()}


def _load(
    name: str, file: str | Layers, drafts: Drafts | None, findings: list[Finding]
) -> tuple[Builder, list[Source]]:
    """A Builder with no objects yet, and the files that the spec includes."""
    templates = Templates()
    environment = load_environment(name, file, findings, drafts)
    findings += secrets.credentials_in_sync(environment.layers)
    included = includes.read(environment.layers, templates, findings)
    crds = pinned_crds(findings)
    findings += templates.check()
    return Builder(environment, templates, crds), included


def _inputs(builder: Builder) -> Inputs:
    environment, manifests = builder.environment, [rendered.manifest for rendered in builder.objects]
    context, origin = context_of(environment), ContextOrigin(environment.layers)
    inputs = Inputs(environment.name, manifests, list(builder.crds), context, origin, is_rendered=True)
    inputs.find_worker = builder.workers.get
    return inputs


def _workers(builder: Builder, drafts: Drafts | None, findings: list[Finding]) -> dict[str, Cluster]:
    """Render the environments that a manager's queues name. A worker's errors are the manager's too."""
    environment = builder.environment
    named = dict(named_workers(environment.layers))
    if not named:
        return {}
    specs, workers = spec_files(), {}
    findings += check_workers(environment.name, environment.layers, specs, drafts)
    if has_errors(findings):
        return {}
    for name, path in named.items():
        try:
            workers[name] = worker_cluster(name, specs[name], drafts)
        except Refusal as refusal:
            findings += refusal.findings
            continue
        if not (scheduler := workers[name].scheduler).uses_kueue:
            message = f"{name} cannot be a worker, as its scheduler is {scheduler.title}"
            findings.append(
                UNSUPPORTED.at(environment.layers.locate(path), message, "name one that runs Kueue")
            )
    return workers


def worker_cluster(name: str, file: str | Layers, drafts: Drafts | None = None) -> Cluster:
    """What an environment renders, as its manager needs it: not checked, and without workers of its own."""
    findings: list[Finding] = []
    builder, included = _load(name, file, drafts, findings)
    if not has_errors(findings):
        render_all(builder, included)
        findings += builder.findings
    if not has_errors(findings):
        examination = admit(_inputs(builder), most_errors=MAX_ERRORS)
        # Only a fault in one of Kueue's objects could distort the sum.
        findings += (finding for finding in examination.findings if finding.group == KUEUE)
        if not has_errors(findings):
            return examination.cluster
    raise Refusal(*(finding for finding in findings if finding.severity == "error"))


def _without_namespace(verdicts: list[Verdict]) -> Iterator[Finding]:
    """Report namespaced objects with no namespace. kubectl fills one in, but a sync tool may refuse them."""
    for verdict in verdicts:
        if verdict.stored.namespace and not verdict.manifest.namespace:
            message = f"a {verdict.manifest.kind} needs a namespace to be synced"
            yield MISSING_KEY.on(verdict.manifest, ("metadata",), message, "add `metadata.namespace`")
