"""Findings in PTX that was compiled elsewhere: the user's line, its text, and a short name."""

import os

import numpy as np
import pytest
from checking import only

PTX = """
.version 7.2
.target sm_75
.address_size 64
.visible .entry {name}(.param .u64 x) {{
    .reg .b64 %rd<2>;
    .loc 1 1 0
    ld.param.u64 %rd1, [x];
    .loc 1 2 0
    .loc 2 1 0, function_name $L__name, inlined_at 1 2 0
    st.global.u32 [%rd1+16], 1;
    ret;
}}
.file 1 "{own}"
.file 2 "{other}"
.section .debug_str {{
$L__name:
.b8 102, 0
}}
"""
TAG = (
    "cw51cXTLSUwv1sCUt9Ww0FEw09RRQPKzLTg4gaGKFsG2oMQGEYakJSQB1PQBk0Bynm21OiwU1a0UoLGhDpQE8oxrNQE_3d"
)


def overrun(device, own, other, name="k", asked=None):
    module = device.load_ptx(PTX.format(name=name, own=own, other=other))
    module[asked or name][1, 1](device.zeros(4, "i4"))
    return only(device)


@pytest.mark.parametrize(
    ("other", "is_users"),
    [
        ("lib/number.h", False),
        ("env/site-packages/numba/intrinsics.py", False),
        ("helpers.cuh", True),
        ("more/helpers.cu", True),
    ],
)
def test_the_line_is_the_users_and_is_quoted(device, tmp_path, other, is_users):
    own, other = tmp_path / "k.cu", tmp_path / other
    other.parent.mkdir(parents=True, exist_ok=True)
    own.write_text("void k(int *x) {\n    put(x + 4);\n}\n")
    other.write_text("void put(int *p) { *p = 1; }\n")
    finding = overrun(device, own, other)
    wanted = (other, 1, "void put(int *p) { *p = 1; }") if is_users else (own, 2, "put(x + 4);")
    assert (finding.file, finding.line, finding.source) == (str(wanted[0]), *wanted[1:])
    assert finding.source in finding.message


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, str], ids=["pipe", "folder", "missing"])
def test_a_source_that_is_no_regular_file_is_left_unread(device, tmp_path, make):
    make(tmp_path / "k.cu")
    finding = overrun(device, tmp_path / "k.cu", "lib/number.h")
    assert (finding.line, finding.source) == (2, None)


NUMBA = f"_ZN8__main__1kB2v1B{len(TAG)}{TAG}EPi"
LONG = "a_policy_with_a_long_name" * 3
ENDLESS = f"_ZN7cutlass6KernelI{f'{len(LONG)}{LONG}' * 20}EEvPi"


@pytest.mark.parametrize(
    ("name", "asked", "short"),
    [
        (NUMBA, NUMBA, "__main__::k"),
        (NUMBA, f"__main__::k[abi:v1][abi:{TAG}]", "__main__::k"),
        (NUMBA, "k", "__main__::k"),
        (f"_ZN3cub6detail4scanI{len(LONG)}{LONG}EEvPi", "scan", "cub::scan<...>"),
        ("_ZN4mine6detail4scanIfEEvPi", "scan", "mine::detail::scan<float>"),
        (ENDLESS, ENDLESS, "cutlass::Kernel<...>"),
    ],
    ids=["mangled", "tagged", "base", "long", "short", "beyond the demangler"],
)
def test_a_librarys_kernel_has_a_short_name(device, name, asked, short):
    finding = overrun(device, "k.cu", "k.h", name, asked)
    assert finding.kernel == short
    assert finding.message.startswith(f"{short} wrote ")


def store_past_the_end(x):
    x[4] = 1


def test_a_numba_kernel_is_named_and_quoted(device):
    numba, cuda = pytest.importorskip("numba"), pytest.importorskip("numba.cuda")
    if not hasattr(np, "row_stack"):
        pytest.skip("numba-cuda needs a NumPy before 2.5")
    ptx, _ = cuda.compile_ptx(store_past_the_end, (numba.float32[::1],), cc=(7, 5), lineinfo=True)
    name = ptx.split(".entry ")[1].split("(")[0]
    device.load_ptx(ptx)[name][1, 1](0, 0, 4, 4, device.zeros(4, "f4"), 4, 4)
    finding = only(device)
    assert (finding.kernel, finding.source) == (f"{__name__}::store_past_the_end", "x[4] = 1")
