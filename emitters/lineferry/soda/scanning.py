"""The two ways in for a live Soda 3 scan."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lineferry.config.home import Home
from lineferry.errors import InputError
from lineferry.pipeline.live import problem_in
from lineferry.soda import probe
from lineferry.soda.reporting import log_report, submit_scan
from lineferry.soda.results import outcomes_of, portable_scan
from lineferry.sources.soda.scans import Results, as_results
from lineferry.summary import Summary

_SODA_ERROR = 3
_KILLED_BY_SIGNAL = 128


@dataclass(frozen=True, kw_only=True)
class ScanReport:
    exit_code: int
    """Soda's: 0 pass, 1 warn, 2 fail, 3 error."""
    outcomes: dict[str, int] = field(default_factory=dict)
    """The number of checks for each outcome, whatever became of them. Empty without `results`."""
    results: Results | None = None
    """The scan as JSON values that a `type: soda` recipe reads. None if Soda ran no scan."""
    summary: Summary | None = None
    """What was recorded and delivered. None if nothing was recorded."""
    problem: str | None = None
    """Why nothing was recorded."""


def run_scan(
    arguments: Sequence[str], *, pipeline: str, home: Home = None, to_spool: bool = False
) -> ScanReport:
    """Run `soda scan` with `arguments`, record its results and deliver them.

    Soda runs in a process of its own, under LINEFERRY_SODA_PYTHON if that is set, and its output
    goes to `sys.stdout`. `InputError` means that it could not be started; nothing else is raised.
    With `to_spool`, the results go to the spool, for whatever drains it.
    """
    if not pipeline.strip():
        raise InputError("The pipeline's name is empty. Name the one that these checks belong to.")
    return _submitted(scan_only(arguments), pipeline, home, to_spool=to_spool)


def record_scan(scan: Any, *, pipeline: str, home: Home = None) -> ScanReport:
    """Record and deliver a `soda.scan.Scan` that has run. Trouble is logged, never raised."""
    try:
        report = _report(probe.to_json(probe.describe(scan)).encode())
    except Exception as error:
        report = ScanReport(exit_code=_SODA_ERROR, problem=problem_in(error))
    report = _submitted(report, pipeline, home)
    log_report(report.summary, report.problem)
    return report


def scan_only(arguments: Sequence[str]) -> ScanReport:
    """`run_scan` for a caller that records the results itself."""
    if isinstance(arguments, str):
        raise InputError("Pass the scan's arguments as a list, such as ['-d', 'shop', 'a.yml'].")
    exit_code, description = _run_soda(arguments)
    if not description:
        return ScanReport(exit_code=exit_code, problem="Soda ended before it finished a scan.")
    return replace(_report(description), exit_code=exit_code)


def _report(description: bytes) -> ScanReport:
    try:
        scan = portable_scan(description)
        results, outcomes = as_results(scan), outcomes_of(scan)
    except Exception as error:
        return ScanReport(exit_code=_SODA_ERROR, problem=problem_in(error))
    worst = 2 if outcomes["fail"] else int(outcomes["warn"] > 0)
    exit_code = _SODA_ERROR if scan.has_errors else worst
    return ScanReport(exit_code=exit_code, outcomes=outcomes, results=results)


def _submitted(
    report: ScanReport, pipeline: str, home: Home, *, to_spool: bool = False
) -> ScanReport:
    if report.results is None:
        return report
    summary, problem = submit_scan(report.results, pipeline, home, to_spool=to_spool)
    return replace(report, summary=summary, problem=problem)


def _run_soda(arguments: Sequence[str]) -> tuple[int, bytes]:
    """Run the probe, and return Soda's exit code and the scan's description.

    It has a process of its own, because Soda takes over the logging and the standard streams.
    """
    python = os.environ.get("LINEFERRY_SODA_PYTHON") or sys.executable
    with tempfile.TemporaryDirectory(prefix="lineferry-") as folder:
        file = Path(folder, "scan.json")
        try:
            exit_code = _relay([python, probe.__file__, str(file), *map(str, arguments)])
        except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"{python}: {error.strerror}. Check LINEFERRY_SODA_PYTHON.") from error
        description = file.read_bytes() if file.exists() else b""
    if exit_code == probe.NO_SODA:
        raise InputError(
            f"{python} cannot import Soda Core 3 ({description.decode()}). Install the package for "
            "your warehouse, such as soda-core-postgres, and setuptools; or set "
            "LINEFERRY_SODA_PYTHON to a Python that has them."
        )
    return exit_code if exit_code >= 0 else _KILLED_BY_SIGNAL - exit_code, description


def _relay(command: list[str]) -> int:
    """Run the command and copy its output to `sys.stdout`, which Airflow and notebooks replace."""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"},
    ) as soda:
        try:
            for line in soda.stdout or ():
                encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
                print(line.encode(encoding, "replace").decode(encoding), end="", flush=True)
        except BaseException:
            soda.kill()
            raise
    return soda.returncode
