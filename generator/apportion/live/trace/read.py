"""Finding the files of a trace, and reading each as a CSV or as a dump."""

import re
import sys
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from apportion.kube.findings import Location, Refusal
from apportion.kube.source import MAX_FILE_BYTES, Source
from apportion.kube.words import listing
from apportion.live import rules
from apportion.live.dump import read_dump
from apportion.live.trace.dumps import trace_of
from apportion.live.trace.jobs import Trace, within_limit
from apportion.live.trace.table import read_table
from apportion.pipeline.files import rendered_environments

_DUMPS = (".json", ".yaml", ".yml")
_TABLES = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_START_OF_DUMP = re.compile(r"\s*(\{|---\n|apiVersion:)")


def paths_for(trace: str, environment: str | None) -> list[str]:
    """What of a TRACE is about one environment. A fleet's folder has `ENV.csv`, `ENV.json` or `ENV/`."""
    if not Path(trace).is_dir() or not environment:
        return [trace]
    entries = {path: path.name if path.is_dir() else path.stem for path in sorted(Path(trace).iterdir())}
    if {environment, *rendered_environments()}.isdisjoint(entries.values()):
        return [trace]
    return [str(path) for path, name in entries.items() if name == environment]


def missing_from_folder(environment: str | None) -> tuple[str, str]:
    """The message and the hint for an environment of which `paths_for` finds nothing."""
    return f"the folder has no trace of {environment}", f"add {environment}.csv, or dumps in {environment}/"


def read_trace(paths: Sequence[str]) -> Trace:
    """The jobs of files and folders, in the order of submission. Raises Refusal."""
    files, skipped = _files(paths)
    dumps = [file for file in files if Path(file).suffix.lower() in _DUMPS]
    trace = trace_of(map(read_dump, dumps))
    for table in (read_table(_text_of(file)) for file in files if file not in dumps):
        trace.jobs = within_limit((*trace.jobs, *table.jobs), paths[0])
        trace.findings += table.findings
    if not trace.jobs:
        hint = "give a CSV with a row for each job, or dumps that hold Workloads"
        raise Refusal(rules.BAD_TRACE.at(Location(paths[0]), "the trace holds no job", hint))
    if skipped:
        message = (
            f"{listing(skipped, most=4)} is not read: its name ends in none of {listing(_DUMPS + _TABLES)}"
        )
        trace.findings.append(rules.TRACE_ASSUMES.at(None, message))
    trace.jobs.sort(key=attrgetter("submitted"))
    return trace


def _files(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """The files to read, each once, and the other files in the folders."""
    files: dict[Path, str] = {}
    skipped = []
    for path in paths:
        if path == "-" or not Path(path).is_dir():
            files.setdefault(Path(path).resolve(), path)
            continue
        for file in _visible_files(Path(path)):
            if file.suffix.lower() in _DUMPS + _TABLES:
                files.setdefault(file.resolve(), str(file))
            else:
                skipped.append(str(file))
    return list(files.values()), skipped


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            yield path


def _text_of(file: str) -> Source:
    if Path(file).suffix.lower() in _WORKBOOKS:
        raise Refusal(rules.BAD_TRACE.at(Location(file), "this is a workbook", "save it as CSV in UTF-8"))
    if file == "-":
        source = Source.decode("<stdin>", sys.stdin.buffer.read(MAX_FILE_BYTES + 1))
    else:
        source = Source.read(file, file)
    if _START_OF_DUMP.match(source.text):
        hint = "give a dump as a file whose name ends in .json or .yaml"
        raise Refusal(rules.BAD_TRACE.at(Location(source.name), "this is a dump, not a CSV", hint))
    return source
