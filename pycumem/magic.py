"""The IPython extension, with its `%%cumem` cells and its `%cumem` switch."""

from __future__ import annotations

import argparse
import re
import shlex
import sys
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.display import display

from pycumem import _core, _targets
from pycumem._calls import file_label
from pycumem._notebook import FindingDisplay
from pycumem._switch import Switch
from pycumem._words import printable
from pycumem.errors import CompileError, Error, UnsupportedError
from pycumem.records import gap_lines
from pycumem.run import run_source
from pycumem.run.repair import has_main
from pycumem.run.request import RACE_MODES

_TEMPLATE = re.compile(
    r"^[ \t]*template\s*<[^;{]*?__global__[^;{]*?\b(?!__launch_bounds__)(\w+)\s*\(", re.MULTILINE
)
_PROGRAM_ONLY = (
    "device",
    "no_check",
    "timeout",
    "ignore",
    "history",
    "asan",
    "libraries",
    "arguments",
)
# With their values if not given.
_DEVICE_OPTIONS = {"races": None, "strict": False, "schedule": None, "threads": None}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"%%cumem: {message}\n{self.format_usage().strip()}")


def _parser() -> _Parser:
    parser = _Parser(prog="%%cumem", add_help=False, allow_abbrev=False)
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="also keep the module, or a program's result, here")
    add("-D", action="append", default=[], metavar="MACRO[=VALUE]", help="define a macro")
    add("-I", action="append", default=[], metavar="DIR", help="look for headers here too")
    _targets.add_arguments(parser, "targets")
    add("--debug", action="store_true", help="keep accesses that the optimiser would delete")
    add = parser.add_argument_group("for a cell with main, whose arguments follow --").add_argument
    add("--device", metavar="NAME", help="cpu, cuda or cuda:N; by default the newest open device's")
    add(
        "-l",
        dest="libraries",
        action="append",
        default=[],
        type="-l".__add__,
        metavar="NAME",
        help="link a library",
    )
    add(
        "-L",
        dest="libraries",
        action="append",
        type="-L".__add__,
        metavar="DIR",
        help="look for libraries there",
    )
    add("--asan", action="store_true", help="check the host's code too, with AddressSanitizer")
    add("--no-check", action="store_true", help="show what the bug does unaided")
    add("--timeout", type=float, metavar="S", help="stop the program after S seconds")
    add("--history", action="store_true", help="tell each buffer's life: who wrote it, how often")
    add("--profile", action="store_true", help="count each line's traffic, waste and conflicts")
    add("--ignore", action="append", default=[], metavar="KIND", help="leave out these findings")
    add("--races", choices=RACE_MODES, help="look for races within a budget, everywhere, or not")
    add("--strict", action="store_true", help="also report the races that are usually harmless")
    add("--schedule", type=int, metavar="SEED", help="on the CPU, shuffle threads so races show")
    add("--threads", type=int, metavar="N", help="on the CPU, use at most so many host threads")
    return parser


def _parse(line: str) -> argparse.Namespace:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UsageError(f"%%cumem: {error}") from None
    split = words.index("--") if "--" in words else len(words)
    options = _parser().parse_args(words[:split])
    if options.name and not options.name.isidentifier():
        raise UsageError(
            f"%%cumem: {options.name!r} is not a Python name; code starts on the next line"
        )
    options.arguments = words[split + 1 :]
    options.flags = [f"-D{macro}" for macro in options.D] + [f"-I{path}" for path in options.I]
    options.flags += options.targets + options.libraries
    return options


class _Extension:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._raw_cell = ""
        self._findings = FindingDisplay(shell)
        self._switch = Switch()

    def install(self) -> None:
        def cumem(line: str, cell: str) -> None:
            __tracebackhide__ = True
            self._run_cell(line, cell)

        cumem.__doc__ = (
            "Compiles CUDA C: kernels become names in the notebook, and a cell with main is run."
            f"\n\n{_parser().format_help()}"
        )
        cumem._ipython_magic_no_var_expand = True  # type: ignore[attr-defined]
        self._shell.register_magic_function(cumem, "cell")
        self._shell.register_magic_function(self._switch.magic, "line", "cumem")
        self._shell.events.register("pre_run_cell", self._remember_cell)
        self._findings.install()

    def uninstall(self) -> None:
        self._shell.magics_manager.magics["cell"].pop("cumem", None)
        self._shell.magics_manager.magics["line"].pop("cumem", None)
        self._switch.close()
        self._shell.events.unregister("pre_run_cell", self._remember_cell)
        self._findings.uninstall()

    def _remember_cell(self, info: Any) -> None:
        self._raw_cell = info.raw_cell or ""

    def _run_cell(self, line: str, cell: str) -> None:
        options = _parse(line)
        # Blank lines stand for those down to %%cumem, so the compiler counts as the editor does.
        opening = re.match(r"\s*%%cumem\b.*\n", self._raw_cell)
        opening_text = opening[0] if opening else "%%cumem\n"
        source = "\n" * opening_text.count("\n") + cell
        filename = self._cell_name()
        self._findings.remember_cuda_cell(filename, opening_text + cell)
        handle = self._run_program if has_main(source) else self._define
        try:
            result = handle(source, filename, options)
        except Error as error:
            _without_traceback(error)
            raise error.with_traceback(None) from None
        if options.name:
            self._shell.push({options.name: result})

    def _cell_name(self) -> str:
        frame = sys._getframe()
        while frame.f_back and frame.f_globals is not self._shell.user_global_ns:
            frame = frame.f_back
        label = file_label(frame.f_code.co_filename).decode()
        return label if label.startswith("<cell ") else "<cell>"

    def _define(self, source: str, filename: str, options: argparse.Namespace) -> _core.Module:
        if any(getattr(options, option) for option in _PROGRAM_ONLY):
            raise UsageError(
                "%%cumem: --device, --no-check, --timeout, --ignore, --history, --asan, -l, -L and "
                "arguments are for a cell with main. A kernel runs on the Device of its buffers."
            )
        if options.profile:
            raise UsageError(
                "%%cumem: --profile is for a cell with main. Profile a kernel where you launch it: "
                "kernel[grid, block].profile(...)."
            )
        for name, absent in _DEVICE_OPTIONS.items():
            if (value := getattr(options, name)) is not absent:
                raise UsageError(
                    f"%%cumem: --{name} is for a cell with main. A kernel runs on the Device of "
                    f"its buffers, so open that with Device({name}={value!r})."
                )
        module = _core.compile(
            source, options=options.flags, debug=options.debug, filename=filename
        )
        self._shell.push(_kernels(module, source))
        return module

    def _run_program(self, source: str, filename: str, options: argparse.Namespace) -> object:
        devices = _core.open_devices()
        result = run_source(
            source,
            filename=filename,
            device=options.device or (devices[-1].name if devices else None),
            check=not options.no_check,
            debug=options.debug,
            timeout=options.timeout,
            options=options.flags,
            arguments=options.arguments,
            ignore=[kind for kinds in options.ignore for kind in kinds.split(",")],
            history=options.history,
            races=options.races or "sample",
            strict=options.strict,
            schedule=options.schedule,
            asan=options.asan,
            profile=options.profile,
            threads=options.threads,
        )
        sys.stdout.write(result.stdout)
        sys.stderr.write(result.stderr)
        if result.outcome == "build-error":
            raise CompileError(result.report().strip(), result.ending)
        self._findings.show(result._described, result.memory_map)
        self._findings.sum_up()
        if result.outcome == "unsupported":
            raise UnsupportedError(result.ending)
        for profile in result.profiles.values():
            display(profile)  # type: ignore[no-untyped-call]
        remarks = [result.warnings, *result.notes, result.ending]
        remarks += [*gap_lines(result.gaps), result.summary]
        print(printable("\n".join(filter(None, remarks))))
        return result


class _Template:
    """A kernel template in the notebook: `reduce["float"]` is the kernel `reduce<float>`."""

    def __init__(self, module: _core.Module, name: str) -> None:
        self._module, self._name = module, name

    def __getitem__(self, arguments: object) -> Any:
        __tracebackhide__ = True
        if not isinstance(arguments, str):
            raise TypeError(
                f'{self._name} is a template: launch {self._name}["float"][grid, block]'
            )
        return self._module[f"{self._name}<{arguments}>"]

    def __repr__(self) -> str:
        return f'<Kernel template {self._name}: give its arguments, as in {self._name}["float"]>'


def _kernels(module: _core.Module, source: str) -> dict[str, object]:
    """By their names without namespaces. A name that several share is left out, with a note."""
    kernels: dict[str, object] = {
        name: _Template(module, name) for name in _TEMPLATE.findall(source)
    }
    for name in {name.rpartition("::")[2] for name in dir(module) if "<" not in name}:
        try:
            if isinstance(member := module[name], _core.Kernel):
                kernels[name] = member
        except KeyError as ambiguity:
            print(f"Start the cell with `%%cumem module`, since {ambiguity.args[0]}")
        except Error:
            pass  # a variable, which needs a device
    return kernels


def _without_traceback(error: Error) -> None:
    """IPython shows these lines in place of a traceback. The fault is in the CUDA C."""
    lines = f"{type(error).__name__}: {error}".split("\n")
    error._render_traceback_ = [printable(line) for line in lines].copy  # type: ignore[attr-defined]


_installed: dict[object, _Extension] = {}


def load(shell: Any) -> None:
    unload(shell)
    _installed[shell] = _Extension(shell)
    _installed[shell].install()


def unload(shell: Any) -> None:
    if shell in _installed:
        _installed.pop(shell).uninstall()
