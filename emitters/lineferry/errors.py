"""Faults that a user can mend. Each message names the place, the cause and the remedy."""


class LineferryError(Exception):
    """The base of every error that lineferry raises on purpose."""


class InputError(LineferryError):
    """A recipe, a setting or a tool's output cannot be used. Nothing was recorded."""


class StoreError(LineferryError):
    """The store cannot be opened or written. It holds what it held before."""


class StoreUnavailableError(StoreError):
    """The store is on another machine, which does not answer now."""


def unspellable(error: UnicodeEncodeError) -> str:
    """The message for a name that the locale cannot encode."""
    return (
        f"{error.object[:200]!a} cannot be written as {error.encoding}. "
        "Save and type names as UTF-8, and set PYTHONUTF8=1 or a UTF-8 locale."
    )
