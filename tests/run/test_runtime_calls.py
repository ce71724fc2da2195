"""The stand-in against NVIDIA's runtime, and the findings that the host's calls give."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

from child import SANITIZED
from pycumem.run.tools import STAND_IN
from versions import recorded

PROGRAMS = Path(__file__).with_name("programs")
CODES, MISTAKES = PROGRAMS / "codes.cu", PROGRAMS / "mistakes.cu"
PARTS = sorted(path.name.split(".")[1] for path in PROGRAMS.glob("codes.*.out"))


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("flags", [[], ["--no-check"]], ids=["checked", "unchecked"])
def test_calls_return_what_nvidias_runtime_returned(run, device_name, part, flags):
    done = run(CODES, *flags, "--", part, device=device_name)
    if part == "fault" and not flags:
        assert "null-pointer" in dict(done.found)
        assert "cudaError" not in done.stdout
    else:
        assert done.stdout == recorded(PROGRAMS / f"codes.{part}.out")
    if flags:
        assert (done.status, done.found) == (0, [])


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("swapped_pointers", "Its source, d.data, is on the device. The destination comes first"),
        ("count_for_bytes", "write 1,024 bytes of d_b, which has only 256"),
        ("bytes_for_offset", "256 bytes past the end of d.data"),
        ("never_allocated", "its destination is a null pointer"),
        ("plain_copy_to_a_symbol", "placeholder for weights: use cudaMemcpyToSymbol"),
        ("array_into_a_pointer_symbol", "If shared_pointer is a pointer"),
        ("pinned_too_small", "read 256 bytes of pinned, which has only 100"),
        ("destroyed_stream", "cudaErrorInvalidResourceHandle"),
        ("stream_from_before_a_reset", "its stream no longer exists"),
        ("forbidden_arguments", "cudaEventInterprocess needs cudaEventDisableTiming"),
        ("too_much_shared_memory", "cannot launch fill with 50000 bytes"),
        ("copy_after_free", "grid was the source of cudaMemcpy after it was freed"),
        ("copy_after_free_host", "pinned was the source"),
        ("free_inside", "4 bytes into d.data"),
        ("free_host_memory", "which cudaMalloc did not return"),
        ("free_with_the_wrong_call", "Free it with cudaFreeHost"),
        ("free_after_reset", "cudaDeviceReset had freed it"),
        ("unwritten_rows", "image"),
        ("leaks", "frame was allocated 5 times and never freed (500 bytes in all)"),
        ("allocates_into_device_memory", "was to store its result in rows.data"),
        ("host_reads_device_memory", "the host used on_device, which is device memory"),
        ("host_frees_device_memory", "on_device came from CUDA, and was given to free"),
        ("host_reads_freed_managed_memory", "the host used managed after it was freed"),
    ],
)
def test_a_mistake_of_the_hosts_is_explained(run, marks, device_name, mistake, words):
    done = run(MISTAKES, "--", mistake, device=device_name)
    assert (done.status, done.found) == (1, marks(MISTAKES, mistake)), done.report
    assert words in done.report
    assert done.outcome == ("crashed" if mistake.startswith("host_") else "finished")


def test_arguments_that_an_h200_refused_are_refused(run, device_name):
    done = run(PROGRAMS / "bad_arguments.cu", device=device_name)
    codes = ["Value", "Device", "Value", "Value", "PitchValue", "Value"]
    assert re.findall(r"cudaErrorInvalid(\w+)", done.stdout) == codes
    assert done.stdout.endswith("pending launches 2048, constant bytes 256, carveout 50\n")
    assert [kind for kind, _ in done.found] == ["api-error"] * 6


def test_a_device_variable_passed_from_the_host_is_recognised(run):
    done = run(MISTAKES, "--", "symbol_as_an_argument")
    assert [kind for kind, _ in done.found] == ["wild-pointer"]
    assert "fill was given the host's placeholder for weights" in done.report


def test_the_line_is_the_innermost_of_the_users(run, marks):
    done = run(MISTAKES, "--", "frees_twice_in_a_header")
    assert done.found == marks(PROGRAMS / "helpers.cuh")
    assert done.findings[0]["file"] == str(PROGRAMS / "helpers.cuh")
    assert done.findings[0]["buffer"] == "first.data"
    assert f"Called from {MISTAKES}:" in done.report


def test_a_finding_that_repeats_is_given_once_with_its_total(run, device_name):
    done = run(MISTAKES, "--", "overruns_managed_memory", device=device_name)
    [finding] = done.findings
    assert (finding["kind"], finding["buffer"], finding["count"]) == ("out-of-bounds", "managed", 8)
    assert "The same happened in 3 later launches." in done.report
    assert "Launched at line " in done.report


@pytest.mark.parametrize("flags", [[], ["--no-check"]], ids=["checked", "unchecked"])
def test_managed_and_registered_memory_are_shared_with_the_host(run, device_name, flags):
    done = run(MISTAKES, *flags, "--", "managed_memory", device=device_name)
    assert (done.status, done.stdout) == (0, "11 12 0 112 9\n"), done.report


def test_threads_share_the_device_and_a_forked_child_does_not(run, device_name):
    done = run(MISTAKES, "--", "threads_and_a_fork", device=device_name)
    assert done.stdout == "1225 1226 1227 1228 cudaErrorInitializationError\n"
    assert done.status == 0, done.report


def test_settings_are_remembered_and_clusters_are_not_offered(run, device_name):
    assert run(MISTAKES, "--", "settings", device=device_name).stdout == "1 1 0\n"


def test_each_property_is_where_cudas_header_has_it(run, device_name):
    rows = run(MISTAKES, "--", "properties", device=device_name).stdout.splitlines()
    assert len(rows) == 13
    for field, value, attribute in map(str.split, rows):
        assert value == attribute != "0", field


@pytest.mark.skipif(not SANITIZED, reason="only the sanitized build can fail an allocation")
def test_a_host_allocation_that_fails_stops_the_program_or_does_no_harm(run):
    result, count = run(MISTAKES, "--", "starved", 0).stdout.split()
    for nth in range(
        1, int(count) + 1, int(os.environ.get("PYCUMEM_SWEEP_STEP", int(count) // 15))
    ):
        done = run(MISTAKES, "--", "starved", nth)
        if done.outcome == "finished":
            assert done.stdout.split()[0] == result or "api-error" in dict(done.found), done.report
        else:
            assert done.outcome == "unsupported", (nth, done.report)
            assert re.search("out of memory|has no room|of host memory", done.report), (
                nth,
                done.report,
            )


@pytest.mark.unsanitized
def test_the_stand_in_exports_only_runtime_calls_and_the_manual_has_them_all():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", STAND_IN], text=True)
    names = re.findall(r" [TW] (?!pycumem_)(\w+)", listing)  # those are for libraries' wrappers
    libc = ctypes.CDLL("libc.so.6")  # it takes the place of some of these too: see heap.c
    exports = {name for name in names if not hasattr(libc, name)}
    assert all(re.match("(__)?cuda[A-Z]", name) for name in exports), exports
    manual = (Path(__file__).parents[2] / "docs/run.md").read_text()
    listed = set(re.findall(r"`(cuda\w+)`", manual.partition("## Runtime calls")[2].split("##")[0]))
    others = r"__|.*_(v\d|ptds|ptsz)|cuda(Device.et)?(Device)?Graph|.*Captur"  # see graphs.md
    assert listed == {name for name in exports if not re.match(others, name)}
