"""PTX that the compiler seldom writes, PTX that is wrong, and the executor's limits."""

import numpy as np
import pytest
from unusual_ptx import MODULE, VALID

import pycumem as cm


def final_x(device, body, declarations=""):
    out = device.zeros(32, "int32")
    device.load_ptx(MODULE.format(body=body, declarations=declarations)).k[1, 32](out)
    return out.to_numpy().tolist()


@pytest.mark.parametrize(("body", "declarations", "expected"), VALID.values(), ids=VALID)
def test_unusual_ptx(either, body, declarations, expected):
    assert final_x(either, body, declarations) == [expected(t) for t in range(32)]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("add.u32 x, x;", "takes at least 3 operands"),
        ("add.u32 x, x, at;", r"expected an operand of type \.u32"),
        ("add.u64 x, at, at;", r"expected a register of type \.u64"),
        ("mov.u32 5, x;", "expected a register"),
        ("@x ret;", r"type \.pred"),
        ("ld.u32 x, at;", "address in brackets"),
        ("ld.v4.u32 {x, x}, [at];", "vector of the instruction's length"),
        ("bra x;", "expected a label"),
        (".shared .b8 big[49153]; st.shared.u8 [big], 1;", "limit of 49152 bytes"),
        (".local .b8 big[524289]; st.local.u8 [big], 1;", "limited to 524288 bytes"),
    ],
)
def test_wrong_ptx_is_refused_with_its_cause(cpu, body, reason):
    with pytest.raises(cm.CompileError, match=reason):
        final_x(cpu, body)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("vadd.u32.u32.u32 x, x, x;", "'vadd.u32.u32.u32'\n"),
        ("fma.rz.bf16x2 x, x, x, x;", "'fma.rz.bf16x2'\n"),
        ("mov.u32 x, %pm0;", "%pm0"),
        ("ld.global.u32 x, [at].unified;", r"(?s)form of operand.*\.unified"),
        (".local .u32 a[40]; ld.local.u32 x, a[t + 1];", "form of operand"),
        ("mov.u32 x, t + 1;", "form of operand"),
        (".reg .b32 %late; add.u32 %late, t, 1; and.b32 x, x, %late - 1;", "form of operand"),
    ],
)
def test_what_is_not_covered_is_named(cpu, body, named):
    with pytest.raises(cm.UnsupportedError, match=named):
        final_x(cpu, body)


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("use", ["mov.b64 %d, {%r, %r + 1};", "st.v2.u32 [%d], {%r, a[%r]};"])
def test_a_form_kept_as_text_is_refused_inside_another_operand(check, use):
    header = ".version 8.0\n.target sm_75\n.address_size 64\n"
    body = f".reg .b64 %d; .reg .b32 %r; .shared .u32 a[2]; {use}"
    with cm.Device("cpu", check=check) as device, pytest.raises(cm.Error, match="%r"):
        device.load_ptx(f"{header}.entry k() {{ {body} }}").k[1, 1]()


def test_packed_differences_are_those_of_each_byte_or_half(cpu):
    source = """__global__ void k(const unsigned *a, const unsigned *b, uint4 *out) {
        unsigned i = threadIdx.x, x = a[i], y = b[i];
        out[i] = {__vabsdiffu4(x, y), __vsadu4(x, y), __vabsdiffu2(x, y), __vsadu2(x, y)};
    }"""
    a, b = np.random.default_rng(1).integers(0, 1 << 32, (2, 64), "u4")
    out, wanted = cpu.zeros((64, 4), "u4"), []
    cpu.compile(source).k[1, 64](cpu.array(a), cpu.array(b), out)
    for part in ("u1", "u2"):
        apart = abs(a.view(part).astype(int) - b.view(part))
        wanted += [apart.astype(part).view("u4"), apart.reshape(64, -1).sum(1)]
    assert np.array_equal(out.to_numpy().T, wanted)


def test_an_unsupported_kernel_gives_its_line_and_spares_its_module(cpu):
    source = """__global__ void fine(float *out) { *out = 2; }
    __global__ void textured(float *out, cudaTextureObject_t texture) {
        *out = tex1Dfetch<float>(texture, 0);
    }"""
    module, out = cpu.compile(source, filename="two.cu"), cpu.zeros(1, "float32")
    with pytest.raises(cm.UnsupportedError, match=r"(?s)'tex\.1d.*two\.cu:3"):
        module.textured[1, 1](out, 0)
    module.fine[1, 1](out)
    assert out.to_numpy()[0] == 2


@pytest.mark.parametrize(
    ("frame", "limit"),
    [("", "limited to a depth of 1024"), (".local .b8 frame[4096];", "limited to 524288 bytes")],
)
def test_runaway_recursion_stops_at_a_named_limit(cpu, frame, limit):
    with pytest.raises(cm.CudaError, match=f"stack overflow.*{limit}"):
        final_x(cpu, "call again;", f".func again() {{ {frame} call again; ret; }}")


@pytest.mark.parametrize("check", [False, True])
def test_an_alias_in_an_initialiser_leads_to_its_function(check):
    body = """ld.global.u64 l0, [pointer];
    shape: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (x), l0, (t), shape;"""
    declarations = VALID["alias of a function"][1] + ".global .u64 pointer = other;"
    with cm.Device("cpu", check=check) as cpu:
        assert final_x(cpu, body, declarations) == [2 * t for t in range(32)]


def test_a_call_through_a_bad_pointer_faults(cpu):
    with pytest.raises(cm.CudaError, match="no function's address"):
        final_x(cpu, "shape: .callprototype _ (); call at, shape;")


def many_live_registers(count):
    fill = "".join(f"add.u32 v{n}, t, {n % 2};" for n in range(count))
    return f".reg .b32 v<{count}>; {fill}" + "".join(f"add.u32 x, x, v{n};" for n in range(count))


def test_live_registers_are_limited_by_name(cpu):
    assert final_x(cpu, many_live_registers(5000)) == [5000 * t + 2500 for t in range(32)]
    with pytest.raises(cm.UnsupportedError, match="more than 65536 live registers"):
        final_x(cpu, many_live_registers(66000))


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("line", "count", "limit"),
    [
        ("mov.v4.b32 v,v;", 2**18, "more than 2097152 operations"),
        ("add.u64 l0,l0,{};", 2**18, "more than 262144 literals"),
    ],
)
def test_the_size_of_a_kernel_is_limited_by_name(cpu, line, count, limit):
    with pytest.raises(cm.UnsupportedError, match=limit):
        final_x(cpu, ".reg .v4 .b32 v;" + "".join(line.format(n) for n in range(count)))


@pytest.mark.unsanitized
def test_the_registers_of_running_threads_are_limited_by_name(cpu):
    body = f".reg .b32 t, x; call again; {many_live_registers(20000)}"
    with pytest.raises(cm.CudaError, match="limit of 2 GiB"):
        final_x(cpu, "call again;", f".func again() {{ {body} ret; }}")
    assert final_x(cpu, "mov.u32 x, 1;") == [1] * 32


def test_constant_memory_is_limited_by_name(cpu):
    with pytest.raises(cm.CompileError, match="limit of 65536 bytes"):
        final_x(cpu, "", ".const .b8 big[65537];")
