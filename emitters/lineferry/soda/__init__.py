"""Runs Soda Core 3 scans, or takes ones that have run, and reports them to DataHub.

The names are imported on first use: Soda 4 loads this package's plugin for every command.
"""

from typing import TYPE_CHECKING

from lineferry._util.lazy import names_on_demand

if TYPE_CHECKING:
    from lineferry.soda.scanning import ScanReport, record_scan, run_scan

__all__ = ["ScanReport", "record_scan", "run_scan"]

if not TYPE_CHECKING:
    __getattr__ = names_on_demand(__name__, dict.fromkeys(__all__, "scanning"))
