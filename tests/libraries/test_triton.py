"""Triton's kernels, on both devices."""

import importlib.util
import threading

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

import pycumem as cm
from reading import found, gaps
from triton_kernels import double, doubled, fill_rows, product


def ramp(count):
    return torch.arange(count, dtype=torch.float32, device="cuda")


def test_a_correct_kernel_gives_its_result_and_nothing_else(checked):
    out = doubled(x := ramp(100), torch.empty(100, device="cuda"))
    assert torch.equal(out.cpu(), 2 * x.cpu())
    assert (found(checked), gaps(checked)) == ([], [])


def test_a_finding_has_the_parameter_the_shape_and_the_line(checked):
    doubled(ramp(60).view(6, 10), ramp(64), n=64)
    assert found(checked) == [("out-of-bounds", "load")]
    [finding] = checked.findings
    assert finding.message.startswith("double read x_ptr[6][0], past the end of x_ptr")
    assert "the shape (6, 10)" in finding.message
    assert "mask" in finding.hint


def test_a_slice_has_its_own_bounds_and_its_neighbour_is_kept(checked):
    whole = torch.zeros(64, device="cuda")
    doubled(ramp(64), whole[:40], n=64)
    assert found(checked) == [("out-of-bounds", "store")]
    assert whole.cpu().tolist() == [2.0 * i for i in range(40)] + [0.0] * 24


@pytest.mark.parametrize(("width", "wanted"), [(5, []), (6, [("out-of-bounds", "row")])])
def test_what_lies_between_the_rows_of_a_view_is_outside_it(checked, width, wanted):
    whole = torch.zeros(4, 16, device="cuda")
    fill_rows[(3,)](whole[:, 2:7], 16, width, BLOCK=8)
    assert found(checked) == wanted
    assert whole.sum().item() == 15


def test_two_views_of_one_tensor_may_interleave(checked):
    @triton.jit
    def add_halves(left, right, BLOCK: tl.constexpr):
        at = tl.program_id(0) * 2 * BLOCK + tl.arange(0, BLOCK)
        tl.store(left + at, tl.load(left + at) + tl.load(right + at))

    whole = torch.ones(4, 256, device="cuda")
    add_halves[(4,)](*whole.chunk(2, dim=1), BLOCK=128)
    assert (found(checked), whole.sum().item()) == ([], 4 * 384)


@pytest.mark.parametrize("shape", [(1,), (8,), (64,), (4, 8)], ids=str)
def test_spare_threads_do_not_race_in_an_update_in_place(checked, shape):
    """With fewer elements than threads, Triton has several threads load each one."""

    @triton.jit
    def increment(x_ptr, N: tl.constexpr):
        tl.store(x_ptr + tl.arange(0, N), tl.load(x_ptr + tl.arange(0, N)) + 1)

    x = torch.zeros(shape, device="cuda")
    increment[(1,)](x, x.numel())
    assert (found(checked), x.sum().item()) == ([], x.numel())


@pytest.mark.parametrize("name", ["tanh", "sin", "log", "erf"])
def test_nor_do_they_for_a_branch_inside_a_mathematical_function(checked, name):
    @triton.jit
    def apply(x_ptr, FUNCTION: tl.constexpr):
        x = tl.load(x_ptr + tl.arange(0, 8))
        tl.store(x_ptr + tl.arange(0, 8), getattr(libdevice, FUNCTION)(x + tl.sum(x.to(tl.int32))))

    apply[(1,)](x := ramp(8), name)
    assert torch.allclose(x, getattr(torch, name)(ramp(8) + 28), atol=1e-5)
    assert found(checked) == []


def test_nor_when_they_each_round_one_element_and_store_it_in_shared_memory(checked):
    @triton.jit
    def weigh(x_ptr, w_ptr, out_ptr):
        layers, at = tl.arange(0, 4)[:, None], tl.arange(0, 16)[:, None] * 8 + tl.arange(0, 8)
        x = tl.load(x_ptr + layers[:, :, None] * 128 + at[None, :, :])
        tl.store(out_ptr + at, tl.sum(x * tl.load(w_ptr + layers)[:, :, None], axis=0))

    x, w = ramp(512).sin().view(4, 16, 8), ramp(4).cos().view(4, 1, 1)
    with cm.checking(strict=True, on_finding="collect") as strict:
        weigh[(1,)](x, w, out := torch.empty(16, 8, device="cuda"))
    assert any("two threads write it," in each.message for each in strict.findings)
    weigh[(1,)](x, w, out)
    assert (torch.allclose(out, (x * w).sum(0), atol=1e-5), found(checked)) == (True, [])


def test_a_flag_that_every_thread_obeys_races_with_its_own_update(checked):
    @triton.jit
    def once(flag, out_ptr):
        if tl.load(flag) == 0:  # flag
            tl.store(flag, 1)  # flag
            tl.store(out_ptr + tl.arange(0, 128), 1.0)

    once[(1,)](ramp(1), ramp(128))
    assert found(checked) == [("data-race", "flag")]


def test_a_shift_in_place_does_race(checked):
    @triton.jit
    def shift(x_ptr, N: tl.constexpr):
        x = tl.load(x_ptr + (tl.arange(0, N) + 1) % N)  # shift
        tl.store(x_ptr + tl.arange(0, N), x)  # shift

    shift[(1,)](ramp(128), 128)
    assert found(checked) == [("data-race", "shift")]
    assert "tl.debug_barrier" in checked.findings[0].hint


def test_programs_that_update_one_element_race_unless_atomic(checked):
    @triton.jit
    def count(total, ATOMIC: tl.constexpr):
        if ATOMIC:
            tl.atomic_add(total, 1.0)
        else:
            tl.store(total, tl.load(total) + 1)  # update

    count[(8,)](total := torch.zeros(1, device="cuda"), True)
    assert (found(checked), total.item()) == ([], 8)
    count[(8,)](total, False)
    assert set(found(checked)) == {("data-race", "update")}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_a_product_on_tensor_cores(checked, dtype):
    a, b = (torch.randint(-3, 4, shape, device="cuda").to(dtype) for shape in [(40, 48), (48, 24)])
    c = torch.empty(40, 24, device="cuda")
    product[(2, 1)](a, b, c, 40, 24, 48, 32, 32, 16)
    assert torch.equal(c.cpu(), a.cpu().float() @ b.cpu().float())
    assert (found(checked), gaps(checked)) == ([], [])


def test_every_configuration_of_an_autotuner_is_checked(checked):
    @triton.autotune([triton.Config({"BLOCK": size}) for size in (32, 128)], key=[])
    @triton.jit
    def clear(out_ptr, BLOCK: tl.constexpr):
        tl.store(out_ptr + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 0.0)  # clear

    clear[lambda meta: (triton.cdiv(96, meta["BLOCK"]),)](ramp(96))
    assert found(checked) == [("out-of-bounds", "clear")]


@pytest.mark.parametrize("holder", [lambda x: x, torch.Tensor.untyped_storage], ids=["own", "all"])
@pytest.mark.parametrize(("length", "wanted"), [(32, []), (30, [("out-of-bounds", "row")])])
def test_a_table_of_addresses_leads_to_each_tensors_bounds(checked, holder, length, wanted):
    @triton.jit
    def gather(table, out_ptr):
        row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
        tl.store(out_ptr + tl.program_id(0), tl.sum(tl.load(row + tl.arange(0, 32))))  # row

    rows = [ramp(32), ramp(length)]
    table = torch.tensor([holder(row).data_ptr() for row in rows], device="cuda")
    gather[(2,)](table, out := torch.empty(2, device="cuda"))
    assert (found(checked), out[0].item()) == (wanted, 496)


def test_arguments_of_every_kind_arrive(checked):
    @triton.jit
    def mix(pair, nothing, small, large, real, flag):
        value = tl.load(pair[0]) + small + large + real + flag + (nothing is None)
        tl.store(pair[1], value)

    out = torch.empty(1, dtype=torch.float64, device="cuda")
    mix[(1,)]((ramp(4).double()[3:], out), None, -7, 2**40, 0.5, True)
    assert (found(checked), out.item()) == ([], 3 - 7 + 2**40 + 0.5 + 2)


def test_an_empty_grid_launches_nothing(checked):
    double[(0,)](ramp(1), ramp(1), 64, BLOCK=64)
    assert (found(checked), gaps(checked)) == ([], [])


def test_a_tensor_of_the_host_is_refused_as_triton_does(checked):
    with pytest.raises(ValueError, match="cpu tensor"):
        doubled(torch.zeros(4), ramp(4))


def test_a_compile_error_is_tritons_own(checked):
    with pytest.raises(triton.CompilationError, match="power of 2"):
        double[(1,)](ramp(3), ramp(3), 3, BLOCK=3)


def test_a_finding_can_raise_at_the_launch(device_name):
    with cm.checking(device_name, on_finding="raise"), pytest.raises(cm.FindingError):
        doubled(ramp(4), ramp(8), n=8)


def test_a_warning_points_at_the_users_launch(device_name):
    with cm.checking(device_name), pytest.warns(cm.FindingWarning) as caught:
        double[(1,)](ramp(4), ramp(8), 8, BLOCK=64)
    assert [each.filename for each in caught] == [__file__]


def test_a_launch_on_another_thread_is_checked(checked):
    thread = threading.Thread(target=doubled, args=(ramp(4), ramp(8), 8))
    thread.start()
    thread.join()
    assert found(checked) == [("out-of-bounds", "load")]


def test_a_kernel_in_a_backward_pass_is_checked(checked):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return doubled(x, torch.empty_like(x))

        @staticmethod
        def backward(context, grad):
            assert grad.is_cuda
            return doubled(grad.contiguous(), torch.empty_like(grad), n=grad.numel() + 1)

    x = ramp(8).requires_grad_()
    Double.apply(x).sum().backward()
    assert x.grad.cpu().tolist() == [2] * 8
    assert sorted(found(checked)) == [("out-of-bounds", "load"), ("out-of-bounds", "store")]


def test_a_kernel_in_a_custom_operator_is_checked(checked, device_name):
    @torch.library.custom_op(f"tests::half_{device_name[:3]}", mutates_args=(), device_types="cuda")
    def half_done(x: torch.Tensor) -> torch.Tensor:
        return doubled(x, torch.empty_like(x), n=4)

    half_done(ramp(8)).cpu()  # copy
    assert found(checked) == [("unwritten-copy", "copy")]


def test_copies_of_a_kernel_each_name_their_own_file(checked, tmp_path):
    source = importlib.util.find_spec("triton_kernels").loader.get_source("triton_kernels")
    paths = [tmp_path / "my kernels.py", tmp_path / "núcleos/kernels.py"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        module.doubled(ramp(4), ramp(8), n=8)
    assert [each.file for each in checked.findings] == [*map(str, paths)]


def test_with_no_gpu_what_needs_one_is_an_error(on_cpu):
    @triton.jit
    def elect(out_ptr):
        text: tl.constexpr = "{ .reg .pred p; elect.sync $0|p, 0xffffffff; }"
        tl.store(out_ptr, tl.inline_asm_elementwise(text, "=r", [], tl.int32, False, 1))

    with pytest.raises(Exception, match=r"elect.*sm_90"):
        elect[(1,)](ramp(1))


def test_a_kernel_that_needs_a_newer_target_runs_and_is_a_gap(on_cuda):
    if on_cuda.capability < (9, 0):
        pytest.skip("clusters need sm_90")
    out = torch.empty(64, device="cuda")
    double[(1,)](ramp(64), out, 64, BLOCK=64, num_ctas=2)
    assert (out.cpu().sum().item(), found(on_cuda)) == (64 * 63, [])
    assert gaps(on_cuda) == ["double ran unchecked: Triton cannot build it for sm_80."]


def test_work_stays_in_order_with_the_current_stream(on_cuda):
    doubled(ramp(64), ramp(64))
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(64, device="cuda")
        torch.cuda._sleep(200_000_000)
        out = doubled(x.add_(1), torch.empty_like(x)).add_(1).cpu()
    assert (out.tolist(), found(on_cuda), gaps(on_cuda)) == ([3] * 64, [], [])


def test_a_captured_launch_replays_and_is_a_gap(on_cuda):
    x, graph = ramp(64), torch.cuda.CUDAGraph()
    doubled(x, torch.empty_like(x))
    with torch.cuda.graph(graph):
        out = doubled(x, torch.empty_like(x))
    x.fill_(5)
    graph.replay()
    assert (out.cpu().tolist(), found(on_cuda)) == ([10] * 64, [])
    assert gaps(on_cuda) == ["double ran unchecked: it was captured in a graph."]


def test_a_compiled_function_runs_as_written_and_so_is_checked(checked):
    @torch.compile(fullgraph=True)
    def twice(x):
        return doubled(x + 1, ramp(9), n=9)[:8].sum()

    assert (twice(ramp(8)).item(), found(checked)) == (72, [("out-of-bounds", "load")])
