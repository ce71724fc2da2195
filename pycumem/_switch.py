"""`%cumem on` and `%cumem off`: a `checking` block that lasts from one cell to a later one."""

from __future__ import annotations

import argparse
import contextlib
from typing import NoReturn

from IPython.core.error import UsageError

import pycumem as cm
from pycumem._words import plural, printable
from pycumem.records import but_gaps, gap_lines
from pycumem.run.request import RACE_MODES


class _Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(prog="%cumem", add_help=False, allow_abbrev=False)
        self.add_argument("state", choices=("on", "off"))
        self.add_argument("--device", metavar="NAME")
        self.add_argument("--races", choices=RACE_MODES, default="sample")
        self.add_argument("--strict", action="store_true")
        self.add_argument("--schedule", type=int, metavar="SEED")
        self.add_argument("--threads", type=int, metavar="N")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"%cumem: {message}\n{self.format_usage().strip()}")


class Switch:
    def __init__(self) -> None:
        self._block = contextlib.ExitStack()
        self._device: cm.Device | None = None

    def magic(self, line: str) -> None:
        """Checks Triton, Numba and CuPy kernels, and PyTorch extensions, until `%cumem off`.

        %cumem on [--device NAME] [--races {sample,all,off}] [--strict] [--schedule SEED]
                  [--threads N]
        %cumem off
        """
        given = _Parser().parse_args(line.partition("#")[0].split())
        if device := self._device:
            self.close()
            count = len(device.findings)
            tally = plural(count, "finding") if count else f"no findings{but_gaps(device.gaps)}"
            print(printable("\n".join([*gap_lines(device.gaps), f"Checking is off: {tally}."])))
        elif given.state == "off":
            print("Checking was not on.")
        if given.state == "on":
            names = ("races", "strict", "schedule", "threads")
            options = {name: getattr(given, name) for name in names}
            try:
                self._device = self._block.enter_context(cm.checking(given.device, **options))
            except cm.Error as error:
                raise UsageError(f"%cumem: {error}") from None
            print(f"Checking kernels on {self._device.name} ({self._device.model}).")

    def close(self) -> None:
        self._device = None
        self._block.close()
