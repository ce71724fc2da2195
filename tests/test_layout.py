"""The C core keeps the shape that docs/architecture.md describes."""

import graphlib
import re
from pathlib import Path

import pytest

import pycumem
from child import ROOT

CSRC = ROOT / "csrc"
FOLDERS = sorted({str(path.parent.relative_to(CSRC)) for path in CSRC.rglob("*.[ch]")})
# Their files recurse by nature: the grammar, and decoding beside running in each family.
RECURSIVE = {"ptx", "cpu"}


def table_of_folders():
    """Each folder's row in the manual, in order, with the folders that it may use."""
    page = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"(?m)^\| `csrc/([a-z/]+)/` \|[^|]*\|([^|]*)\|", page)
    return {folder: set(re.findall(r"[a-z/]+", uses)) for folder, uses in rows}


def allowed_for(folder):
    table = table_of_folders()
    return {folder}.union(*map(allowed_for, table[folder]))


def folder_of(path):
    return str(path.parent.relative_to(CSRC))


@pytest.fixture(scope="module")
def uses():
    """For each file, the headers that it includes and the files whose functions it names."""
    texts = {path: path.read_text() for path in CSRC.rglob("*.[ch]")}
    noise = re.compile(r'(?s)/\*.*?\*/|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])\'|(?:->|\.)\w+')
    code = {path: noise.sub(" ", text) for path, text in texts.items() if path.suffix == ".c"}
    definition = re.compile(r"(?m)^(?!static|typedef)\w[^;={}()\n]*\b(\w+_\w+)\([^;{}]*\) \{")
    homes = {name: path for path, text in code.items() for name in definition.findall(text)}
    assert homes["ledger_add"] == CSRC / "device/ledger.c"
    del homes["pthread_sigmask"]  # the C library's, which the stand-in only wraps
    found = {}
    for path, text in texts.items():
        own = set(re.findall(r"(?m)^static [^;={}()\n]*\b(\w+)\(", text))
        called = set(re.findall(r"\b(\w+)\(", code.get(path, ""))) - own
        found[path] = {CSRC / name for name in re.findall(r'#include "(.*)"', text)}
        found[path] |= {homes[name] for name in called & homes.keys()} - {path}
    return found


def test_the_manual_lists_each_folder_below_those_that_it_uses():
    table = table_of_folders()
    assert sorted(table) == FOLDERS
    for position, (folder, used) in enumerate(table.items()):
        assert used <= set(list(table)[:position]), folder
    for folder in ("gpu", "cpu", "rewrite"):
        assert allowed_for(folder) & {"gpu", "cpu", "rewrite"} == {folder}


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_uses_only_those_that_it_may(uses, folder):
    allowed = allowed_for(folder)
    strays = [
        f"{path.name} uses {used.relative_to(CSRC)}"
        for path in uses
        for used in uses[path]
        if folder_of(path) == folder and folder_of(used) not in allowed
    ]
    assert not strays


@pytest.mark.parametrize("folder", sorted(set(FOLDERS) - RECURSIVE))
def test_a_folder_has_no_cycle_of_its_own(uses, folder):
    own = {path: used for path, used in uses.items() if folder_of(path) == folder}
    try:
        graphlib.TopologicalSorter(own).prepare()
    except graphlib.CycleError as cycle:
        pytest.fail(" is used by ".join(path.name for path in cycle.args[1]))


def test_each_file_opens_by_saying_what_it_is_for():
    files = [*CSRC.rglob("*.[ch]"), *(ROOT / "cukernels").rglob("*.*")]
    assert not [str(path) for path in files if not path.read_text().startswith(("/* ", "// "))]


def test_only_the_stand_in_links_the_rules_of_the_runtime():
    package, rule = Path(pycumem.__file__).parent, b"cudaErrorInvalidPitchValue"
    assert rule in (package / "libpycumem_cudart.so").read_bytes()
    assert rule not in Path(pycumem._core.__file__).read_bytes()
