"""The options under `monitors` in the settings."""

from msgspec import field

from lineferry.config.documents import Options, Words, listed, suggest

_QUANTITIES = ["row_count", "lateness", "duration", "metrics"]
_TOLERANCES = {"low": 1.5, "normal": 1.0, "high": 0.5}


class MonitorOptions(Options, kw_only=True):
    watch: Words = field(default_factory=lambda: ["row_count", "lateness"])
    """Any of `row_count`, `lateness`, `duration` and `metrics`."""
    tables: Words = []
    """Patterns for the tables to watch. Default: all."""
    exclude: Words = []
    """Patterns for the tables to leave out, even if they fit `tables`."""
    sensitivity: str = "normal"
    """`high` makes each range about half as wide as `normal`, and `low` half as wide again."""
    fail: bool = False
    """Count an unusual value as a failure, which closes the gate."""

    def __post_init__(self) -> None:
        self.watch = [word.lower() for word in listed(self.watch)]
        self.sensitivity = self.sensitivity.lower()
        if not self.watch:
            raise ValueError(f"`watch` is empty. Use any of: {', '.join(_QUANTITIES)}.")
        for word in self.watch:
            if word not in _QUANTITIES:
                raise ValueError(f"`watch` cannot hold `{word}`. {suggest(word, _QUANTITIES)}")
        if self.sensitivity not in _TOLERANCES:
            hint = suggest(self.sensitivity, list(_TOLERANCES))
            raise ValueError(f"`sensitivity` cannot be `{self.sensitivity}`. {hint}")

    @property
    def tolerance(self) -> float:
        """What the width of each range is multiplied by."""
        return _TOLERANCES[self.sensitivity]
