"""Changes to other libraries, each of which can be undone."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

_ABSENT = object()


class Patches:
    def __init__(self) -> None:
        self._undoers: list[Callable[[], object]] = []

    def on_undo(self, undoer: Callable[[], object]) -> None:
        self._undoers.append(undoer)

    def undo(self, down_to: int = 0) -> None:
        while len(self._undoers) > down_to:
            self._undoers.pop()()

    @contextlib.contextmanager
    def all_or_none(self) -> Iterator[None]:
        before = len(self._undoers)
        try:
            yield
        except BaseException:
            self.undo(before)
            raise

    def set(self, owner: object, name: str, value: object) -> None:
        """Sets an attribute of a module or a class, which need not have one of its own."""
        own = vars(owner).get(name, _ABSENT)
        setattr(owner, name, value)
        self.on_undo(lambda: delattr(owner, name) if own is _ABSENT else setattr(owner, name, own))

    def wrap(self, owner: object, name: str, replacement: Callable[..., Any]) -> None:
        """Replaces a function or method by one that takes the original as its first argument.

        A copy that `from ... import` has made meanwhile goes on to do whatever the owner's does.
        """
        original = getattr(owner, name)
        is_undone: list[bool] = []

        @functools.wraps(original)
        def patched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if not is_undone:
                return replacement(original, *args, **kwargs)
            current = getattr(owner, name)
            return (original if current is patched else current)(*args, **kwargs)

        self.set(owner, name, patched)
        self.on_undo(lambda: is_undone.append(True))

    def divert(self, owner: type, name: str, other: Callable[[Any], Any]) -> None:
        """Instances' attribute reads as `other(instance)`, or as their own if that is None."""

        def read(instance: object) -> Any:
            value = other(instance)
            if value is None and name not in vars(instance):
                raise AttributeError(name)
            return vars(instance)[name] if value is None else value

        self.set(owner, name, property(read, lambda own, value: vars(own).update({name: value})))
