"""WSL2, several GPUs and exclusive mode, as tests/c/other_machines.c plays them."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from child import ROOT, output_of, run_python

PROGRAM = Path(__file__).with_name("host_memory.cu")
HIDING = ["wsl", "no_register"]  # kernels there cannot reach the host's own pages


@pytest.fixture(scope="module", params=["fake", "cuda"])
def machine(request, fake_driver, tmp_path_factory):
    """Gives the variables for a child process on the machine of that name."""
    if request.param == "cuda":
        request.getfixturevalue("gpu_name")
        inner = re.search(r"/\S+/libcuda\.so\S*", Path("/proc/self/maps").read_text())[0]
    else:
        inner = Path(fake_driver["LD_LIBRARY_PATH"], "libcuda.so.1")
    folder = tmp_path_factory.mktemp("machine")
    link = folder / "inner.so"  # at first an empty library, or the linker would go by its soname
    subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", link], check=True)
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-Wall", "-Werror", f"-I{ROOT / 'csrc'}"]
    sources = [ROOT / "tests/c/other_machines.c", "-Wl,--no-as-needed", link]
    subprocess.run(["gcc", *flags, *sources, "-o", folder / "libcuda.so.1"], check=True)
    link.unlink()
    link.symlink_to(inner)
    variables = {"LD_LIBRARY_PATH": str(folder), "MACHINE_LOCK": str(folder / "lock")}
    return lambda name: {**variables, "PYCUMEM_DEVICE": "", "MACHINE": name}


@pytest.fixture
def run_on(machine, tmp_path):
    def run(name, case):
        path = tmp_path / "result.json"
        words = ["run", PROGRAM, "--json", path, "--", case]
        done = run_python("-m", "pycumem", *words, **machine(name))
        result = json.loads(path.read_text())
        kinds = [finding["kind"] for finding in result["findings"]]
        return done, kinds, result

    return run


@pytest.mark.parametrize("name", HIDING)
def test_pinned_and_managed_memory_work(run_on, name):
    done, _, result = run_on(name, "copies")
    assert (done.returncode, done.stdout, result["gaps"]) == (0, "15 7\n", []), done.stderr
    assert result["device"] == "cuda:0"


@pytest.mark.parametrize("machine", ["cuda"], indirect=True)
@pytest.mark.parametrize("name", HIDING)
def test_kernels_reach_it_and_are_checked(run_on, name):
    done, kinds, _ = run_on(name, "launches")
    assert (done.stdout, set(kinds)) == ("30 30\n", {"out-of-bounds"}), done.stderr


@pytest.mark.parametrize(
    ("case", "kind", "words"),
    [
        ("reads_early", "missing-sync", "The host read"),
        ("frees_twice", "invalid-free", "a second time"),
        ("reads_freed", "use-after-free", "managed"),
        ("manages_much", "api-error", "pins managed memory"),
    ],
)
def test_its_misuse_is_found_under_wsl(run_on, case, kind, words):
    done, kinds, _ = run_on("wsl", case)
    assert kinds == [kind], done.stderr
    assert words in done.stderr


def test_freed_memory_that_is_held_back_makes_room(run_on):
    done, _, _ = run_on("wsl", "much")
    assert (done.returncode, done.stdout) == (0, "cudaSuccess\n" * 4), done.stderr


@pytest.mark.parametrize(
    ("name", "code"), [("wsl", "cudaSuccess"), ("no_register", "cudaErrorNotSupported")]
)
def test_registering_answers_as_the_driver_does_and_copies_go_on(run_on, name, code):
    assert run_on(name, "registers")[0].stdout == f"{code} 9\n"


@pytest.mark.parametrize(
    "case", ["asks_for_its_address", "launches_on_registered", "launches_on_it_in_a_struct"]
)
def test_registered_memory_that_kernels_cannot_reach_is_refused_with_the_cure(run_on, case):
    done, kinds, result = run_on("wsl", case)
    assert (result["outcome"], kinds) == ("unsupported", [])
    assert re.search(r"host_memory.cu:\d+: .*WSL2.*cudaHostAlloc.*--device cpu", done.stderr)


@pytest.mark.parametrize(
    ("name", "reason"),
    [("old_first", "capability 6.0"), ("prohibited", "prohibited"), ("taken_first", "exclusive")],
)
def test_the_first_usable_gpu_is_taken(machine, name, reason):
    code = """
        from pycumem import _probe, cli
        print(cm.Device().name, cm.Device("cuda").name, _probe.gpu_capability(None) >= 75)
        try:
            cm.Device("cuda:0")
        except cm.CudaError as error:
            print(error)
        cli.main(["info"])
    """
    chosen, refusal, info = output_of(code, **machine(name)).split("\n", 2)
    assert chosen == "cuda:1 cuda:1 True"
    assert reason in refusal
    assert re.search(r"\ncuda:0 .+\ncuda:1 .+, compute capability.*\ndefault +cuda:1\n", info, re.S)
    assert ("cannot be used" in info) == (name != "taken_first")


def test_a_whole_program_takes_it_too(run_on):
    done, _, result = run_on("old_first", "copies")
    assert (done.returncode, result["device"]) == (0, "cuda:1"), done.stderr


def test_exclusive_mode_is_named_and_its_cure_works(machine):
    code = f"""
        from pycumem.run import run_files
        with cm.Device():
            print(run_files([{str(PROGRAM)!r}], arguments=["copies"]).ending, flush=True)
        print(run_files([{str(PROGRAM)!r}], arguments=["copies"]).status)
    """
    refusal, *rest = output_of(code, **machine("exclusive")).splitlines()
    assert "It is in exclusive-process mode" in refusal
    assert "close the Devices" in refusal
    assert rest == ["15 7", "0"]
