"""The device's link and the host's, for `run` and for pycumem-nvcc."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pycumem import _fat_binary
from pycumem._fat_binary import Image
from pycumem.run import libraries, ptx_link
from pycumem.run.calls import call, checked_call
from pycumem.run.result import BuildError
from pycumem.run.tools import STAND_IN, Tools, binutil, section, symbols

# A file that is compiled for separate linking registers itself by a function of this name and a
# suffix of its own, which the device's link defines.
HOOK = "__cudaRegisterLinkedBinary"
STAMPS = ".pycumem"  # the section of starter.py's stamps, which a linker joins and does not load
# What the device has without a definition, and what is refused when a kernel that calls it is run.
PROVIDED = re.compile(r"vprintf|malloc|free|__assertfail|_*cuda[A-Z_]\w*|__cuda\w+")
REGISTER_LIMIT = re.compile(rb"-maxrregcount[= ](\d+)")
REGISTRATION = f"""
__asm__(".section .rodata; .balign 8; linked_code: .incbin \\"linked.fatbin\\"\\n"
        ".section {STAMPS},\\"\\",%progbits; .incbin \\"linked.stamps\\"; .text");
extern const char linked_code[] __attribute__((visibility("hidden")));
void *__cudaRegisterFatBinary(const void *);
static void *program(void) {{
    static const struct {{ int magic, version; const char *binary; }} wrapper =
        {{{_fat_binary.WRAPPER_MAGIC}, 1, linked_code}};
    static void *registered;
    return registered ? registered : (registered = __cudaRegisterFatBinary(&wrapper));
}}
"""


class DeviceLinkError(BuildError):
    """Functions or variables of the device's that no file defines, or that two do."""

    def __init__(self, undefined: list[str], repeated: list[str]):
        self.undefined, self.repeated = _demangled(undefined), _demangled(repeated)
        lines = [f"device code uses {name}, which no file defines" for name in self.undefined]
        lines += [f"more than one file defines {name} for the device" for name in self.repeated]
        super().__init__("\n".join(lines))


class LinkError(BuildError):
    """Its message is the linker's own."""


def _demangled(names: list[str]) -> list[str]:
    return call([binutil("c++filt"), *names]).stdout.splitlines() if names else []


def link(
    objects: Sequence[Path], words: Sequence[str], tools: Tools, folder: Path, output: Path
) -> str:
    """Links against the stand-in, and gives the linker's warnings.

    `words` are the host compiler's, and may name more objects and libraries. `folder` is scratch.
    """
    objects = [*objects, *link_device([*objects, *archives(words)], tools, folder)]
    rest = libraries.link_inputs(objects, words, tools, folder)
    stand_in = ["-Wl,--no-as-needed", str(STAND_IN), "-Wl,--allow-shlib-undefined"]
    inputs = ["-Wl,--start-group", *map(str, objects), *rest, *stand_in, "-Wl,--end-group"]
    usual = ["-pthread", "-ldl", "-lstdc++", "-lm"]  # the compiler may be named as gcc
    done = call([tools.compiler, *inputs, *usual, "-o", str(output)])
    if done.returncode:
        raise LinkError(done.stdout)
    return done.stdout


def archives(words: Sequence[str]) -> Iterator[Path]:
    """The user's static libraries that a linker's words name, by path or by -l and -L."""
    folders = [Path(word[2:]) for word in words if word.startswith("-L")]
    for word in words:
        if libraries.NVIDIA_LIBRARY.fullmatch(word):
            continue
        if word.startswith("-l"):
            name = word[3:] if word.startswith("-l:") else f"lib{word[2:]}.a"
            paths = [folder / name for folder in folders]
        else:
            paths = [Path(word)]
        yield from [path for path in paths if path.suffix == ".a" and path.is_file()][:1]


def link_device(inputs: Sequence[Path], tools: Tools, folder: Path) -> list[Path]:
    """The object that holds the inputs' device code as one module; or none, if none needs it."""
    hooks = {path: _hooks(path) for path in dict.fromkeys(path.resolve() for path in inputs)}
    done = {name for found in hooks.values() for name, kind in found.items() if kind != "U"}
    wanted = {path: found.keys() - done for path, found in hooks.items() if found.keys() - done}
    if not wanted:
        return []
    images: list[tuple[Image, bool]] = []
    stamps = b""  # of archives, since the host's link takes no member that has only device code
    for path in sorted(wanted, key=lambda path: path.suffix == ".a"):
        is_archive = path.suffix == ".a"
        whole = _members(path, tools, folder) if is_archive else path
        images += ((image, is_archive) for image in _ptx_images(whole, path.name))
        stamps += section(whole, STAMPS) if is_archive else b""
    definitions = [
        f"__attribute__((weak)) void {name}(void (*add)(void *)) {{ add(program()); }}\n"
        for name in sorted(set().union(*wanted.values()))
    ]
    (folder / "linked.fatbin").write_bytes(_joined(images))
    (folder / "linked.stamps").write_bytes(stamps)
    (folder / "linked.c").write_text(REGISTRATION + "".join(definitions))
    checked_call([tools.compiler, "-x", "c", "-c", "-fPIC", "linked.c"], folder)
    return [folder / "linked.o"]


def _joined(images: list[tuple[Image, bool]]) -> bytes:
    """One fat binary of these, each of which comes with whether it is from an archive."""
    linked = ptx_link.link([ptx_link.Unit(i.ptx or "", archived) for i, archived in images])
    undefined = sorted(name for name in linked.undefined if not PROVIDED.fullmatch(name))
    if undefined or linked.repeated:
        raise DeviceLinkError(undefined, linked.repeated)
    limits = (int(limit) for image, _ in images for limit in REGISTER_LIMIT.findall(image.header))
    return _fat_binary.of_ptx(linked.ptx, max(limits, default=0))


def _hooks(path: Path) -> dict[str, str]:
    found = symbols(path, "--extern-only")
    return {name: kind for name, kind in found.items() if name.startswith(HOOK)}


def _members(archive: Path, tools: Tools, folder: Path) -> Path:
    """All of them, as one object."""
    flags = ["-r", "-nostdlib", "-Wl,--whole-archive,-z,muldefs"]
    checked_call([tools.compiler, *flags, str(archive), "-o", "members.o"], folder)
    return folder / "members.o"


def _ptx_images(whole: Path, name: str) -> Iterator[Image]:
    """One for each file."""
    for images in _fat_binary.read(section(whole, "__nv_relfatbin")):
        plain = [i for i in images if i.ptx is not None]
        if not plain:
            raise BuildError(
                f"{name} holds device code that nvcc itself compiled: clean the project, and "
                "build all of it with pycumem-nvcc"
            )
        yield plain[0]
