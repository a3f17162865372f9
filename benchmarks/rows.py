"""What is measured. Each row is a function that yields lines of the table."""

import functools
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks import fleet, peer
from benchmarks.simulate import write_spec, write_trace
from benchmarks.timing import Command, Timing, emptying, run, side_by_side

APPORTION = str(Path(sys.executable).with_name("apportion"))
ENVIRONMENT, QUEUE = fleet.environment_name(0), fleet.queue_name(0)
SCHEDULERS = ("kueue", "kaiwo", "armada")


@dataclass(frozen=True)
class Line:
    work: str
    ours: Timing
    against: str = ""
    theirs: Timing | None = None
    limit: float = 0  # the most that our time may be, as a multiple of theirs
    megabytes: float = float("inf")


@dataclass(frozen=True)
class Bench:
    folder: Path
    seed: int
    environments: int
    queues: int
    runs: int

    def repository(self, environments: int, queues: int, scheduler: str = "kueue") -> Path:
        """A generated repository, rendered, with schemas for kubeconform."""
        root = self.folder / f"{scheduler}-{environments}x{queues}-seed{self.seed}"
        if not root.exists():
            with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts from ours, so stay small
                apart.submit(fleet.write_fleet, root, self.seed, environments, queues, scheduler).result()
            run(apportion(root, "render"))
            run(apportion(root, "schema", "export", "schemas"))
        return root

    @property
    def whole_fleet(self) -> Path:
        return self.repository(self.environments, self.queues)

    def time(self, *commands: Command) -> list[Timing]:
        return side_by_side(commands, self.runs)


def apportion(root: Path, *arguments: str) -> Command:
    return Command([APPORTION, *arguments], root)


def from_nothing(root: Path) -> Command:
    return Command([APPORTION, "render"], root, emptying(root / "out"))


def edit(value: int, scheduler: str = "kueue") -> list[str]:
    change = f"weight={value}" if scheduler == "armada" else f"quota.gpu-0={value} gpus"
    return ["set", ENVIRONMENT, f"queues.{QUEUE}.{change}"]


def committed_copy(root: Path, name: str) -> Path:
    copy = root.with_name(f"{root.name}-{name}")
    for folder in ("environments", "out"):
        shutil.copytree(root / folder, copy / folder)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for arguments in (["init"], ["add", "."], ["commit", "--message=base"], ["repack", "-ad"]):
        subprocess.run([*git, *arguments], cwd=copy, check=True, capture_output=True)
    return copy


@functools.cache
def changed_copy(root: Path, scheduler: str = "kueue") -> Path:
    """A Git repository of `root`, with a one-line change rendered and not committed."""
    copy = committed_copy(root, "changed")
    run(apportion(copy, *edit(7 if scheduler == "armada" else 1, scheduler)))
    run(apportion(copy, "render", ENVIRONMENT))
    return copy


def render(bench: Bench) -> Iterator[Line]:
    root = bench.whole_fleet
    theirs, ours, check = bench.time(
        peer.render(root), from_nothing(root), apportion(root, "render", "--check")
    )
    yield Line("`render` of the fleet", ours, "Helm, kubeconform", theirs, 1 / 3)
    yield Line("`render --check`", check, "Helm, kubeconform", theirs, 1 / 3)


def validate(bench: Bench) -> Iterator[Line]:
    root = bench.whole_fleet
    theirs, ours = bench.time(peer.validate(root), apportion(root, "validate"))
    yield Line("`validate` of the fleet", ours, "kubeconform", theirs, 1 / 2)


def cluster(bench: Bench) -> Iterator[Line]:
    """As many files as the fleet has, in one cluster, where no object is like another."""
    root = bench.repository(1, bench.environments * (bench.queues + 6))
    theirs, server, checked = bench.time(
        peer.validate(root), apportion(root, "validate", "--only=server"), apportion(root, "validate")
    )
    yield Line("`validate --only server` of one large cluster", server, "kubeconform", theirs, 1 / 1.3)
    yield Line("`validate` of that cluster", checked)


def teams(bench: Bench) -> Iterator[Line]:
    plain = bench.whole_fleet
    root = plain.with_name(f"{plain.name}-teams")
    with ProcessPoolExecutor(1) as apart:
        apart.submit(fleet.write_as_teams, root, plain).result()
    theirs, ours = bench.time(from_nothing(plain), from_nothing(root))
    for file in (plain / "out").glob("*/manifests/*"):
        if file.read_bytes() != (root / file.relative_to(plain)).read_bytes():
            sys.exit(f"The team files no longer render the same {file.relative_to(plain)}.")
    yield Line("`render` of the fleet as team files and budgets", ours, "one spec each", theirs, 1.2)


def single(bench: Bench) -> Iterator[Line]:
    root = bench.repository(1, bench.queues)
    theirs, ours = bench.time(peer.render(root), from_nothing(root))
    yield Line("`render` of one environment", ours, "Helm, kubeconform", theirs, 1.3)


def diff(bench: Bench) -> Iterator[Line]:
    root = bench.whole_fleet
    theirs, ours = bench.time(from_nothing(root), apportion(changed_copy(root), "diff", "--base=HEAD"))
    yield Line("`diff` of a one-line change", ours, "`render` of the fleet", theirs, 0.25)

    copy = committed_copy(root, "everywhere")
    base = copy / "environments/base/org.yaml"
    base.write_text(base.read_text().replace("value: 100\n", "value: 200\n"))
    run(apportion(copy, "render"))
    [timing] = bench.time(apportion(copy, "diff", "--base=HEAD"))
    yield Line("`diff` of a change to every environment", timing)


def scale(bench: Bench) -> Iterator[Line]:
    few, many = 5 * bench.queues, 50 * bench.queues
    small, large = bench.repository(1, few), bench.repository(1, many)
    for name, pair in (
        ("render", [from_nothing(small), from_nothing(large)]),
        ("validate", [apportion(small, "validate"), apportion(large, "validate")]),
    ):
        theirs, ours = bench.time(*pair)
        against = f"{few:,} queues, in {theirs.megabytes:.0f} MB"
        yield Line(f"`{name}` of {many:,} queues", ours, against, theirs, 12, 12 * theirs.megabytes)


def live(bench: Bench) -> Iterator[Line]:
    root = bench.repository(1, 2 * bench.queues)
    yield from _live(bench, root, changed_copy(root), ENVIRONMENT, [f"--queue={QUEUE}"], "at rest")


def cascade(bench: Bench) -> Iterator[Line]:
    """One cohort in which nobody could preempt, and a change after which all queues reclaim and preempt."""
    queues = 2 * bench.queues
    cases = {
        "a cascade": (False, False),
        "a cascade under fair sharing": (True, False),
        "a cascade of jobs that all differ": (False, True),
    }
    for number, (name, (fair_sharing, all_differ)) in enumerate(cases.items()):
        root = bench.folder / f"cascade-{number}"
        write_spec(root, queues, fair_sharing, per_cohort=queues, nodes=4, reclaim="Never")
        run(apportion(root, "render"))
        changed = committed_copy(root, "changed")
        write_spec(changed, queues, fair_sharing, per_cohort=queues, nodes=4)
        run(apportion(changed, "render"))
        yield from _live(
            bench, root, changed, "cluster", ["--queue=team-0", "--in=cluster"], name, all_differ
        )


def _live(
    bench: Bench,
    root: Path,
    changed: Path,
    environment: str,
    where: list[str],
    case: str,
    all_differ: bool = False,
) -> Iterator[Line]:
    """`place` and `diff` in a changed copy of a repository, with a snapshot from before the change."""
    from benchmarks.live import write_snapshot

    file, workloads = root / "live.json", 100 * bench.queues
    with ProcessPoolExecutor(1) as apart:
        apart.submit(write_snapshot, file, root, environment, workloads, bench.seed, all_differ).result()
    parse = Command([sys.executable, "-c", "import json; json.load(open('live.json'))"], root)
    theirs, place, review = bench.time(
        parse,
        apportion(changed, "place", f"--live={file}", *where, "--request=cpu=1"),
        apportion(changed, "diff", "--base=HEAD", f"--live={file}", "--allow-destructive"),
    )
    size = f"{workloads:,} Workloads in {2 * bench.queues:,} queues"
    yield Line(f"`place --live`, {size}, {case}", place, "parsing the dump", theirs, 10)
    yield Line(f"`diff --live`, {size}, {case}", review, "parsing the dump", theirs, 10)


def simulate(bench: Bench) -> Iterator[Line]:
    """The long trace is run once, as it may take minutes."""
    few, many = 100 * bench.queues, 1000 * bench.queues
    cases = {
        "90% load": (0.9, False, "Any"),
        "a deep backlog, with no preemption": (2, False, "Never"),
        "a deep backlog, reclaiming by priority": (2, False, "LowerPriority"),
        "a deep backlog, reclaiming from any": (2, False, "Any"),
        "a deep backlog under fair sharing, with no preemption": (2, True, "Never"),
        "90% load under fair sharing, reclaiming from any": (0.9, True, "Any"),
    }
    for number, (name, (load, fair_sharing, reclaim)) in enumerate(cases.items()):
        root = bench.folder / f"simulate-{number}"
        write_spec(root, bench.queues, fair_sharing, reclaim=reclaim)
        run(apportion(root, "render"))
        for jobs in (few, many):
            write_trace(root / f"{jobs}.csv", jobs, bench.queues, load, bench.seed)
        [small] = bench.time(apportion(root, "simulate", f"{few}.csv"))
        large = run(apportion(root, "simulate", f"{many}.csv"))
        yield Line(f"`simulate` of {many:,} jobs, {name}", large, f"{few:,} jobs", small, 12)


def commands(bench: Bench) -> Iterator[Line]:
    """The other commands, on one small and one large environment of each scheduler."""
    [timing] = bench.time(apportion(bench.folder, "--help"))
    yield Line("`--help`", timing)
    [timing] = bench.time(apportion(bench.whole_fleet, "report", "--html=report.html"))
    yield Line("`report --html` of the fleet", timing)
    for scheduler in SCHEDULERS:
        for queues in (max(2, bench.queues // 10), 10 * bench.queues):
            named = _commands(bench.repository(1, queues, scheduler), scheduler)
            for name, timing in zip(named, bench.time(*named.values()), strict=True):
                yield Line(f"`{name}`, {scheduler}, {queues:,} queues", timing)


def _commands(root: Path, scheduler: str) -> dict[str, Command]:
    copy, adopted = changed_copy(root, scheduler), root.with_name(f"{root.name}-imported")
    spec = copy / "environments" / f"{ENVIRONMENT}.yaml"
    before = spec.read_bytes()
    subject = {
        "kueue": f"ClusterQueue/{QUEUE}",
        "kaiwo": "KaiwoQueueConfig/kaiwo",
        "armada": f"ArmadaQueue/{QUEUE}",
    }[scheduler]

    inputs = [str(path) for path in (root / "out" / ENVIRONMENT).iterdir() if path.is_dir()]
    return {
        "render": from_nothing(root),
        "validate": apportion(root, "validate"),
        "diff": apportion(copy, "diff", "--base=HEAD"),
        "place": apportion(root, "place", f"--in={ENVIRONMENT}", f"--queue={QUEUE}", "--request=cpu=1"),
        "explain": apportion(root, "explain", ENVIRONMENT, subject),
        "report": apportion(root, "report"),
        "set": Command([APPORTION, *edit(9, scheduler)], copy, lambda: spec.write_bytes(before)),
        "import": Command([APPORTION, "import", "adopted", *inputs], adopted, emptying(adopted)),
    }


ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    row.__name__: row
    for row in (render, validate, cluster, single, teams, diff, scale, live, cascade, simulate, commands)
}
