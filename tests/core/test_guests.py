"""The entry that every adapter uses, with a second device in the place of the other library."""

import struct

import numpy as np
import pytest

import pycumem as cm
from pycumem import adapters
from pycumem.adapters import entry

SOURCE = """__device__ int step = 5;
extern "C" __global__ void add(const int *x, int *out) {
    out[threadIdx.x] = x[threadIdx.x] + step;
}
struct Job { int at; const int *x; };
extern "C" __global__ void fetch(Job job, const int **table, int *out) {
    out[0] = job.x[job.at];
    out[1] = table[0][job.at];
}"""
INT = np.dtype("int32")


class Library:
    def __init__(self, memory, device):
        self.memory, self.device, self.session = memory, device, adapters.session()
        self.step = memory.array([5], INT)
        self.code = entry.Code(
            memory.compile(SOURCE).add.ptx,
            entry.Dialect.CUDA,
            (("<source>", SOURCE),),
            locate=(lambda name: self.step.ptr) if device.kind == "cuda" else None,
        )

    def ramp(self, count):
        return self.memory.array(np.arange(count), INT)

    def empty(self, count):
        buffer, owner = self.ramp(count), Owner()
        self.session.blank(owner, address(buffer), buffer.nbytes, 0, self.session.ordinal)
        return buffer, owner

    def launch(self, name, threads, *arguments, others=(), code=None):
        given = [each if isinstance(each, bytes | tuple) else view(each) for each in arguments]
        launch = entry.Launch(code or self.code, name, (1,), (threads,), 0, given, others)
        natively = lambda: self.step.fill(-1)  # noqa: E731
        self.session.launch(name, lambda: launch, natively, 0, self.session.ordinal)

    def download(self, array):
        self.session.download(array._replace(name="array"), 0, self.session.ordinal)

    def found(self):
        found = [(finding.kind, finding.line) for finding in self.device.findings]
        self.device.findings.clear()
        return found


class Owner:
    pass


def address(buffer):
    """Other libraries know the CPU device's memory by the host's addresses."""
    return buffer.ptr if buffer.device.kind == "cuda" else np.from_dlpack(buffer).ctypes.data


def view(buffer, start=0, count=None, step=1):
    count = len(buffer) - start if count is None else count
    return entry.array(address(buffer) + 4 * start, (count,), (4 * step,), INT)


@pytest.fixture
def library(unchecked, device_name):
    with cm.checking(device_name, on_finding="collect") as device:
        yield Library(unchecked, device)


def test_on_a_gpu_a_kernel_uses_the_librarys_own_variables(library):
    if library.device.kind == "cpu":
        pytest.skip("no library has loaded the module too")
    library.step.fill(9)
    library.launch("add", 1, library.ramp(1), out := library.ramp(1))
    assert out.to_numpy().tolist() == [9]


def test_a_kernel_uses_the_librarys_arrays(library):
    library.launch("add", 4, library.ramp(4), out := library.ramp(4))
    assert (out.to_numpy().tolist(), library.found(), library.device.gaps) == ([5, 6, 7, 8], [], [])


def test_each_array_has_its_own_bounds_and_its_parameters_name(library):
    whole = library.ramp(8)
    library.launch("add", 4, view(whole, 4), view(whole, 0, 3))
    assert "out[3], past the end of out" in library.device.findings[0].message
    assert library.found() == [("out-of-bounds", 3)]
    assert whole.to_numpy().tolist() == [9, 10, 11, 3, 4, 5, 6, 7]


def test_a_strided_view_leaves_out_what_it_skips(library):
    library.launch("add", 3, library.ramp(3), view(out := library.ramp(4), count=2, step=2))
    assert (library.found(), out.to_numpy().tolist()) == ([("out-of-bounds", 3)], [5, 1, 7, 3])


@pytest.mark.parametrize(("at", "lines"), [(3, []), (4, [7]), (6, [7, 8])])
def test_pointers_in_a_struct_or_a_table_are_traced_to_their_arrays(library, at, lines):
    short, long = library.ramp(4), library.ramp(6)
    job = struct.pack("iQ", at, address(short))
    table = library.memory.array([address(long)], "uint64").view("int32")
    library.launch("fetch", 1, job, table, library.ramp(2), others=[view(short), view(long)])
    assert sorted(library.found()) == [("out-of-bounds", line) for line in lines]


def test_a_blank_is_unwritten_until_a_kernel_writes_it(library):
    x, _owner = library.empty(8)
    library.launch("add", 6, library.ramp(6), x)
    library.launch("add", 4, view(x, 2), library.ramp(4))
    library.download(view(x, 0, 6))
    assert library.found() == []
    library.launch("add", 4, view(x, 4), library.ramp(4))
    library.download(view(x))
    assert [kind for kind, _ in library.found()] == ["uninitialized-read", "unwritten-copy"]


@pytest.mark.parametrize("cause", ["told", "written unseen", "freed"])
def test_a_blank_ends_when_the_library_may_have_written_it(library, cause):
    x, owner = library.empty(8)
    if cause == "told":
        library.session.owners.end_blank(owner)
    elif cause == "written unseen":
        x[5:6].fill(0)
    else:
        del owner
    library.launch("add", 8, x, library.ramp(8))
    library.download(view(x))
    assert library.found() == []


@pytest.mark.parametrize("is_begun", [False, True], ids=["blank", "partial"])
def test_one_changed_element_is_noticed_in_a_blank_that_a_gpu_scans_itself(library, is_begun):
    x, _owner = library.empty(1 << 20)
    if is_begun:
        library.launch("add", 2, library.ramp(2), x)
    library.launch("add", 4, x, library.ramp(4))
    assert library.found() == [("uninitialized-read", 3)]
    x[-1:].fill(0)
    library.launch("add", 4, x, library.ramp(4))
    assert library.found() == []


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("ret;", "frob; ret;", "frob"), ("entry add", "entry sub", "missing")]
)
def test_what_cannot_be_checked_is_left_to_a_gpu_or_refused(library, old, new, cause):
    code = entry.Code(library.code.ptx.replace(old, new), entry.Dialect.CUDA)
    arguments = "add", 1, library.ramp(1), library.ramp(1)
    if library.device.kind == "cpu":
        with pytest.raises(cm.UnsupportedError, match=f"add cannot run without a GPU.*{cause}"):
            library.launch(*arguments, code=code)
        return
    library.launch(*arguments, code=code)
    assert library.step.to_numpy().tolist() == [-1]
    assert [gap.message.partition(":")[0] for gap in library.device.gaps] == ["add ran unchecked"]


def test_a_version_that_is_not_known_is_a_gap_in_every_block(library):
    library.session.expect_version("Other", "3.6.1+local", ["3.6"])
    assert library.device.gaps == []
    library.session.expect_version("Other", "3.60.0", ["3.6"])
    with cm.checking() as inner:
        assert inner.gaps == library.device.gaps
        assert "knows Other 3.6, and this is 3.60.0" in inner.gaps[0].message


def test_blocks_cannot_nest_on_two_devices(gpu_name):
    with cm.checking(gpu_name), pytest.raises(cm.UsageError, match="already"), cm.checking("cpu"):
        pass
