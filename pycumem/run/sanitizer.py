"""AddressSanitizer, for the host's code: how it is set up, and its reports as findings."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pycumem._words import plural
from pycumem.run import names
from pycumem.run.sources import Project

if TYPE_CHECKING:
    from pycumem.run.lines import Place

RECOVER = "-fsanitize-recover=address"
FLAGS = ["-fsanitize=address", RECOVER, "-fno-omit-frame-pointer"]
DEFAULTS = {
    "halt_on_error": 0,  # as after a kernel's fault, the program goes on
    "detect_leaks": 0,  # the driver keeps memory until the end
    "detect_odr_violation": 0,
    "detect_stack_use_after_return": 1,
    "allocator_may_return_null": 1,
}
NEEDED = {
    "protect_shadow_gap": 0,  # a GPU's driver maps memory there
    "symbolize": 0,
    "color": "never",
    # The stand-in explains crashes, and some faults are its own way of watching memory.
    **dict.fromkeys(["handle_segv", "handle_sigbus", "handle_sigfpe", "use_sigaltstack"], 0),
}
LOG = "sanitizer"  # the start of its files' names

ERROR = re.compile(r"ERROR: AddressSanitizer: (?:attempting )?([\w-]+)(.*)")
ACCESS = re.compile(r"^(READ|WRITE) of size (\d+) at (0x\w+)", re.M)
STACK = re.compile(r"^(.*)\n((?: +#\d+ 0x.*\n)+)", re.M)
FRAME = re.compile(r"#\d+ (0x\w+)(.*)")
HEAP_BLOCK = re.compile(r"(0x\w+) is located .* (\d+)-byte region \[(0x\w+),")
GLOBAL = re.compile(
    r"(0x\w+) is located (\d+) bytes .* global variable '(.*?)' .*\((0x\w+)\) of size (\d+)"
)
LOCAL = re.compile(r"\[(\d+), (\d+)\) '(.*?)'.* <== Memory access at offset (\d+)")
MISMATCH = re.compile(r"\((.*) vs (.*)\)")
# The C library's calls are watched whoever makes them, but these reach a user's memory knowingly.
NOT_THE_USERS = re.compile(r"libpycumem_cudart|libcuda\.so|libnvidia-")

Locate = Callable[[Sequence[int]], "list[Place]"]


def variables(folder: Path) -> dict[str, str]:
    """Its reports come by the stand-in, so its own copies of them go into `folder`."""
    settings = [
        *(f"{name}={value}" for name, value in DEFAULTS.items()),
        os.environ.get("ASAN_OPTIONS", ""),
        *(f"{name}={value}" for name, value in NEEDED.items()),
        f'log_path="{folder / LOG}"',
    ]
    return {"ASAN_OPTIONS": ":".join(filter(None, settings))}


def last_words(folder: Path) -> str:
    """What it wrote if it could not start, or ended the program before the stand-in listened."""
    logs = (path.read_text(errors="replace") for path in sorted(folder.glob(f"{LOG}.*")))
    lines = (line for log in logs for line in log.splitlines() if re.search("ERROR|FATAL", line))
    return next((f"note: AddressSanitizer said: {line.rpartition('==')[2]}" for line in lines), "")


@dataclasses.dataclass
class Memory:
    """The block or variable that a report is about."""

    name: str | None
    size: int
    offset: int  # of the address in the report

    def __str__(self) -> str:
        size = plural(self.size, "byte")
        return f"{self.name}, which has {size}" if self.name else f"a block of {size}"


class Report:
    """One of AddressSanitizer's, read from its text."""

    def __init__(self, text: str, locate: Locate, project: Project):
        self.text, self.project = text, project
        error = ERROR.search(text)
        self.error, self.remark = error.groups() if error else ("", "")
        found = [(title, FRAME.findall(frames)) for title, frames in STACK.findall(text)]
        self.modules = [module for _, module in found[0][1]] if found else []
        stacks = [(title, locate([int(at, 16) for at, _ in frames])) for title, frames in found]
        self.stack = stacks[0][1] if stacks else []
        self.allocated, self.freed = (
            next((stack for title, stack in stacks if f"{verb} by thread" in title), [])
            for verb in ("allocated", "freed")
        )

    @property
    def is_users(self) -> bool:
        caller = next((module for module in self.modules if "asan" not in module), "")
        return bool(self.error) and not NOT_THE_USERS.search(caller)

    def record(self) -> dict[str, Any]:
        """As the core would send a finding."""
        memory, access = self._memory(), ACCESS.search(self.text)
        kind, headline, hint = self._accessed(memory, access) if access else self._called(memory)
        record = dict.fromkeys(["file", "line", "source", "kernel", "buffer"]) | {
            "kind": kind,
            "message": "\n".join([headline, *self._history()]),
            "_headline": headline,
            "_details": "\n".join(self._history()),
            "hint": hint,
            "space": "host",
            "count": 1,
        }
        if memory:
            record |= {"buffer": memory.name, "buffer_size": memory.size, "offset": memory.offset}
        if access:
            verb, size, address = access.groups()
            record |= {"access": verb.lower(), "size": int(size), "address": int(address, 16)}
        return record

    def _accessed(self, memory: Memory | None, access: re.Match[str]) -> tuple[str, str, str]:
        verb, size = "read" if access[1] == "READ" else "wrote", int(access[2])
        did = f"the host {verb} {plural(size, 'byte')}"
        what = (memory and memory.name) or "memory"
        if self.error == "heap-use-after-free":
            hint = "Free it after its last use, or take the pointer again after it has moved."
            return "use-after-free", f"{did} of {what} after it was freed.", hint
        if self.error.startswith("stack-use-after"):
            home = "function had returned" if self.error.endswith("return") else "scope had ended"
            hint = "Declare it where it outlives the pointer, or put it on the heap."
            return "use-after-free", f"{did} of {what} after its {home}.", hint
        hint = "Check the index, and that the size was given in bytes and not in elements."
        if not memory:
            return "out-of-bounds", f"{did} outside its buffer ({self.error}).", hint
        side = "before the start" if memory.offset < 0 else "past the end"
        return "out-of-bounds", f"{did}, reaching {side} of {memory}.", hint

    def _called(self, memory: Memory | None) -> tuple[str, str, str | None]:
        """An error in a call of free, memcpy or the like."""
        what = (memory and memory.name) or "a block"
        if self.error == "double-free":
            return "invalid-free", f"the host freed {what} a second time.", "Free it once."
        if self.error == "free":
            inside = f": it points {plural(memory.offset, 'byte')} into {memory}" if memory else ""
            hint = "Free what malloc or new returned. CUDA's memory has cudaFree and cudaFreeHost."
            return "invalid-free", f"the host freed what malloc did not return{inside}.", hint
        if self.error == "alloc-dealloc-mismatch" and (pair := MISMATCH.search(self.remark)):
            made, ended = (call.removeprefix("operator ") for call in pair.groups())
            hint = "malloc goes with free, new with delete, and new [] with delete []."
            return "invalid-free", f"{what} came from {made}, but was given to {ended}.", hint
        if self.error == "new-delete-type-mismatch":
            hint = "Use delete [] for an array, and give a base class a virtual destructor."
            return "invalid-free", f"{what} was deleted as a type of another size.", hint
        if self.error.endswith("-param-overlap"):
            call = self.error.partition("-")[0]
            return "api-error", f"the two ranges of a {call} overlap.", "Use memmove."
        kind = "out-of-bounds" if "size" in self.error or "overflow" in self.error else "api-error"
        return kind, f"AddressSanitizer found {self.error}{self.remark.rstrip()}.", None

    def _memory(self) -> Memory | None:
        if found := HEAP_BLOCK.search(self.text):
            return Memory(self._heap_name(), int(found[2]), int(found[1], 16) - int(found[3], 16))
        if near := GLOBAL.findall(self.text):
            address, _, name, start, size = min(near, key=lambda found: int(found[1]))
            return Memory(name, int(size), int(address, 16) - int(start, 16))
        if found := LOCAL.search(self.text):
            start, end, offset = (int(found[group]) for group in (1, 2, 4))
            return Memory(
                None if found[3] == "<unknown>" else found[3], end - start, offset - start
            )
        return None

    def _heap_name(self) -> str | None:
        """That of the variable which kept the block."""
        for file, line, function in self.allocated:
            code = self.project.by_name[file].code.split("\n")
            name, role = names.Call(code, line, function, 0).received()
            if role == names.KEEPS or (name and role == names.MEMBER):
                return name or None
        return None

    def _history(self) -> list[str]:
        here = self.stack[0].file if self.stack else None
        steps = [
            f"{verb} at {'line ' if stack[0].file == here else f'{stack[0].file}:'}{stack[0].line}"
            for verb, stack in (("allocated", self.allocated), ("freed", self.freed))
            if stack
        ]
        return [f"It was {' and '.join(steps)}."] if steps else []
