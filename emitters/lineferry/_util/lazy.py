"""Imports that wait: a package's public names, and the libraries of an extra."""

from collections.abc import Callable, Mapping
from importlib import import_module

from lineferry.errors import InputError


def names_on_demand(package: str, modules: Mapping[str, str]) -> Callable[[str], object]:
    """A `__getattr__` for `package`. `modules` gives the submodule that defines each name."""

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return load


def require_extra(extra: str, module: str) -> None:
    try:
        import_module(module)
    except ImportError:
        raise InputError(
            f"This needs {module}, from the extra `{extra}`. "
            f'In lineferry\'s folder, run: pip install ".[{extra}]"'
        ) from None
