"""What is remembered of scans, so that a later one can tell which checks it lacks.

These records are kept in the store as JSON. A table is known here by the folded name that Soda
was given, which settings do not change.
"""

from msgspec import Struct

from lineferry.model import MemoryRecord

NO_FILE = ""
"""The file of checks that came from a string, and of a scan that names none."""


class FileCheck(Struct, frozen=True, array_like=True, gc=False):
    """A file holds this check."""

    urn: str
    table: str
    table_urn: str
    key: str
    name: str


class CheckUse(Struct, array_like=True, gc=False):
    """From `first` to `last`, a URN stood for one definition in one file."""

    scan: str
    path: str
    fingerprint: int
    first: int
    last: int
    conditional: bool = False
    """The definition has a filter, a condition or a query of its own."""

    @property
    def file(self) -> tuple[str, str]:
        return self.scan, self.path

    def is_like(self, other: "CheckUse") -> bool:
        return self.fingerprint == other.fingerprint and self.file == other.file


class Lost(Struct, frozen=True, array_like=True, gc=False):
    """A check that Soda lists as not evaluated and then leaves out of its results."""

    table: str
    table_urn: str
    name: str


class Trouble(Struct, frozen=True, omit_defaults=True):
    """Why a scan's list of checks cannot be trusted to be whole."""

    has_errors: bool = False
    errors: list[str] = []
    lost: list[Lost] = []
    tables: dict[str, str] = {}
    """The URN of each table that the scan names outside its checks."""
    errored_tables: list[str] = []
    """Those on which the scan itself reports a check as not evaluated."""


class ScanRecord(Struct, frozen=True, omit_defaults=True):
    """One scan."""

    at: int
    ended_at: int
    run: str
    name: str
    files: dict[str, list[FileCheck]]
    mentioned: list[str] = []
    """Paths from the log, which count only if they are known as checks files."""
    fixed: list[str] = []
    """The files in which no variable can choose a table."""
    paths: list[str] = []
    """The scan was meant to run every file at or under these."""
    trouble: Trouble | None = None

    @property
    def order(self) -> tuple[int, int, str]:
        return self.at, self.ended_at, self.run


class ScanHistory(MemoryRecord):
    """The scans of one pipeline and data source that still bear on the present."""

    stored_as = "soda scans"

    entries: list[ScanRecord] = []
    uses: dict[str, list[CheckUse]] = {}
    """By each check's URN, the latest last."""
    flagged: list[str] = []
    """The tables whose scan error is showing."""
    forgotten_until: int = 0
    """Every scan that was read and ran after this time is among the entries."""


class ReportedAbsences(MemoryRecord):
    """The checks and tables that one scan was found to lack, and that were given an error."""

    stored_as = "soda absences"
    lasting = False

    subjects: set[str] = set()
