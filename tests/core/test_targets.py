"""The architecture that `compile` builds for, and how nvcc's options and the device choose it."""

import re
import shlex

import pytest

import pycumem as cm
from child import output_of
from pycumem import _targets

SOURCE = "__global__ void k(int *out) { *out = __CUDA_ARCH__; }"


def gencodes(*numbers):
    return " ".join(f"-gencode arch=compute_{n},code=sm_{n}" for n in numbers)


def chosen(line, gpu=None):
    asked, others = _targets.split(["-DA", *shlex.split(line), "-O2"])
    assert others == ["-DA", "-O2"]
    return str(_targets.choose(asked, gpu))


@pytest.mark.parametrize(
    "line",
    [
        "-arch=sm_86",
        "-arch sm_86",
        "'-arch sm_86'",
        "-arch=compute_86",
        "-arch=lto_86",
        "--gpu-architecture=sm_86",
        "--gpu-architecture compute_86 --gpu-code sm_89,sm_90",
        "-code=sm_90 -arch=compute_86",
        "-code sm_86",
        "--gpu-code=sm_75,compute_86",
        "-gencode arch=compute_86,code=sm_86",
        "-gencode=arch=compute_86,code=sm_89",
        "-gencode code=sm_86,arch=compute_86",
        "--generate-code=arch=compute_86,code=[compute_86,sm_86]",
        "--generate-code 'arch=compute_86,code=\"sm_86,compute_86\"'",
        r"""-gencode 'arch=compute_86,code=\"sm_86,compute_86\"'""",
        "-gencode arch=compute_75,code=sm_75,arch=compute_86,code=sm_86",
        "-arch=sm_75 -gencode arch=compute_86,code=sm_86",
    ],
)
def test_each_spelling_is_read(line):
    assert chosen(line) == "sm_86"


def test_another_tools_options_are_left_alone():
    words = ["-Xptxas", "-arch=sm_90", "--compiler-options", "-arch", "-DX=-arch", "-archive"]
    assert _targets.split(words) == ([], words)


@pytest.mark.parametrize(
    ("line", "by_device"),
    [  # on the CPU device, and on GPUs of 7.5, 8.6, 9.0 and 10.3; "-" where it is refused
        ("", "80 75 80 80 80"),
        ("-arch=all", "80 75 80 80 80"),
        ("-arch=all-major", "80 75 80 80 80"),
        ("-arch=native", "80 75 86 90 103"),
        ("-arch=sm_60", "75 75 75 75 75"),
        ("-arch=sm_75", "75 75 75 75 75"),
        ("-arch=sm_86", "86 - 86 86 86"),
        ("-arch=sm_89", "89 - - 89 89"),
        ("-arch=sm_90a", "90a - - 90a -"),
        ("-arch=sm_100f", "100f - - - 100f"),
        (gencodes(52, 70, 75, 80, 86, 89, 90), "80 75 80 80 80"),
        (gencodes(90, 86, 75), "86 75 86 86 86"),
        (gencodes(75, 90), "75 75 75 75 75"),
        (gencodes(120, "90a", 90), "90 - - 90 90"),
    ],
)
def test_the_choice_on_each_device(line, by_device):
    for gpu, expected in zip([None, 75, 86, 90, 103], by_device.split(), strict=True):
        if expected == "-":
            with pytest.raises(cm.UsageError, match=rf"capability {gpu // 10}\.{gpu % 10}"):
                chosen(line, gpu)
        else:
            assert chosen(line, gpu) == f"sm_{expected}"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-arch"], "-arch takes an architecture .* not ''"),
        (["-arch=80"], "such as sm_80 .*native.* not '80'"),
        (["-arch=sm_8.0"], "not 'sm_8.0'"),
        (["-code=native"], "-code takes .*compute_80, not 'native'"),
        (["-gencode=sm_80"], "as in arch=compute_80,code=sm_80, not 'sm_80'"),
        (["-gencode", "arch=compute_80"], "as in arch=compute_80,code=sm_80"),
        (["-gencode", "arch=compute_80,code=ampere"], "not 'ampere'"),
    ],
)
def test_a_bad_option_is_named(cpu, words, message):
    with pytest.raises(cm.UsageError, match=message):
        cpu.compile(SOURCE, options=words)


def test_the_cpu_device_is_of_the_newest_known_capability(cpu):
    assert cpu.capability == divmod(_targets.NEWEST, 10) == (8, 0)


def test_kernels_are_built_for_the_device_unless_options_say_otherwise(device):
    out, own = device.empty(1, "int32"), int("{}{}0".format(*device.capability))
    for line, expected in ("", min(own, 800)), ("-arch native", own), (gencodes(75, 90), 750):
        device.compile(SOURCE, options=line.split()).k[1, 1](out)
        assert out.to_numpy()[0] == expected


def test_a_later_target_runs_on_the_cpu_device_but_for_its_own_instructions(cpu):
    source = SOURCE + '__global__ void late() { asm volatile("barrier.cluster.arrive;"); }'
    module, out = cpu.compile(source, options=["-arch=sm_90a"]), cpu.empty(1, "int32")
    module.k[1, 1](out)
    assert out.to_numpy()[0] == 900
    with pytest.raises(cm.UnsupportedError, match=r"barrier\.cluster"):
        module.late[1, 1]()


@pytest.mark.parametrize(("major", "minor", "default"), [("7", "5", "75"), ("9", "0", "80")])
def test_a_gpu_gets_only_what_it_can_load(fake_driver, tmp_path, major, minor, default):
    code = f"""
        from pycumem import _core
        before_opening = _core.compile({SOURCE!r}).k
        gpu, cpu = cm.Device(), cm.Device("cpu")
        out = gpu.zeros(1, "int32")
        gpu.kernels.atomic_counter[1, 1](out)
        print("loaded", file=open({str(tmp_path / "log")!r}, "a"), flush=True)
        for kernel in before_opening, _core.compile({SOURCE!r}).k, gpu.compile({SOURCE!r}).k:
            kernel[1, 1](out)
        try:
            cpu.compile({SOURCE!r}, options=["-arch=sm_86"]).k[1, 1](out)
        except cm.CompileError as error:
            print(error)
    """
    card = {"FAKE_CUDA_MAJOR": major, "FAKE_CUDA_MINOR": minor}
    refusal = output_of(code, **fake_driver, **card, FAKE_CUDA_LOG=str(tmp_path / "log"))
    own, users = (
        re.findall(r"(?m)^\.target sm_(\d+)", part)
        for part in (tmp_path / "log").read_text().split("loaded\n")
    )
    assert set(own) == {"75"}
    if major == "7":
        assert users == [default] * 6 + ["86"]  # each module, and then its twin
        assert "This code is for sm_86, and cuda:0 has compute capability 7.5" in refusal
    else:
        assert (users, refusal) == ([default] * 6 + ["86"] * 2, "")


def test_tiles_of_several_warps_have_their_scratch(either):
    source = """
    #include <cooperative_groups.h>
    namespace cg = cooperative_groups;
    __global__ void k(int *out) {
        __shared__ cg::block_tile_memory<128> scratch;
        auto tile = cg::tiled_partition<64>(cg::this_thread_block(scratch));
        out[threadIdx.x] = tile.shfl(threadIdx.x, 40);
    }"""
    out = either.empty(128, "int32")
    either.compile(source).k[1, 128](out)
    assert out.to_numpy().tolist() == [40] * 64 + [104] * 64
    assert (either.findings, either.gaps) == ([], [])
