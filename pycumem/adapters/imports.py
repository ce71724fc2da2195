"""Hearing of a module as soon as it has been imported, without importing it."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
import threading
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class ImportWatcher:
    """A finder that finds nothing itself. It calls `on_import` once for each of the `names`."""

    def __init__(self, names: Iterable[str], on_import: Callable[[str], None]):
        self._awaited = list(names)
        self._on_import = on_import
        self._asking = threading.local()

    def start(self) -> None:
        sys.meta_path.insert(0, self)
        for name in [name for name in self._awaited if sys.modules.get(name)]:
            self._announce(name)

    def stop(self) -> None:
        self._awaited.clear()
        with contextlib.suppress(ValueError):
            sys.meta_path.remove(self)

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name not in self._awaited or vars(self._asking).get(name):
            return None
        setattr(self._asking, name, True)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            delattr(self._asking, name)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self._announce)  # type: ignore[assignment]
        return spec

    def _announce(self, name: str) -> None:
        if name in self._awaited:
            self._awaited.remove(name)
            self._on_import(name)


class _Loader:
    """Stands in for a module's own loader, and steps aside before the module can see it."""

    def __init__(self, own: Any, announce: Callable[[str], None]):
        self._own, self._announce = own, announce

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def exec_module(self, module: ModuleType) -> None:
        spec = module.__spec__
        assert spec
        spec.loader = module.__loader__ = self._own
        self._own.exec_module(module)
        self._announce(spec.name)
