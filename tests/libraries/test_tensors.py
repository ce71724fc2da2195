"""Which of PyTorch's tensors are unwritten, on both devices."""

import concurrent.futures
import copy

import pytest
import torch

from reading import found
from triton_kernels import doubled

UNWRITTEN = {
    "empty": lambda: torch.empty(8, device="cuda"),
    "empty_like": lambda: torch.empty_like(ones()),
    "new_empty": lambda: ones().new_empty(8),
    "empty_strided": lambda: torch.empty_strided((8,), (1,), device="cuda"),
    "view": lambda: torch.empty(4, 4, device="cuda")[2:].view(8),
    "detached": lambda: torch.empty(8, device="cuda").detach(),
}
WRITES = {
    "zero_": lambda x: x.zero_(),
    "assignment": lambda x: x.__setitem__(slice(None), 1),
    "through a view": lambda x: x.view(2, 4).t().fill_(1),
    "out": lambda x: torch.add(ones(), 1, out=x),
    "from the host": lambda x: x.copy_(torch.ones(8)),
    "foreach": lambda x: torch._foreach_zero_([x]),
    "data": lambda x: x.data.uniform_(),
    "one element": lambda x: x[0].fill_(1),
    "the storage": lambda x: x.untyped_storage().fill_(0),
    "a kernel": lambda x: doubled(ones(), x),
}
COPIES = {
    "cpu": lambda x: x.cpu(),  # copy
    "to": lambda x: x.to("cpu", torch.float64),  # copy
    "tolist": lambda x: x.tolist(),  # copy
    "item": lambda x: x[7].item(),  # copy
    "copy_": lambda x: torch.zeros(8).copy_(x),  # copy
}


def ones():
    return torch.ones(8, device="cuda")


def each(table):
    return pytest.mark.parametrize("step", table.values(), ids=list(table))


@each(UNWRITTEN)
def test_an_empty_tensor_is_unwritten(checked, step):
    doubled(step(), ones())
    assert found(checked) == [("uninitialized-read", "load")]


@each(WRITES)
def test_once_anything_may_have_written_it_it_is_written(checked, step):
    step(x := torch.empty(8, device="cuda"))
    doubled(x, ones())
    x.cpu()
    assert found(checked) == []


@each(COPIES)
def test_a_copy_to_the_host_is_checked(checked, step):
    step(doubled(ones(), torch.empty(8, device="cuda"), n=6))
    assert found(checked) == [("unwritten-copy", "copy")]


def test_a_copy_that_does_not_reach_the_host_is_not(checked):
    x = torch.empty(8, device="cuda")
    assert (copy.deepcopy(x).is_cuda, x.to("meta").is_meta, found(checked)) == (True, True, [])


def test_what_one_launch_leaves_unwritten_the_next_one_finds(checked):
    x = doubled(ones(), torch.empty(8, device="cuda"), n=6)
    doubled(x[:6], ones())
    x[:6].cpu()
    assert found(checked) == []
    doubled(x[4:], ones())
    assert found(checked) == [("uninitialized-read", "load")]


def test_a_recycled_block_has_no_past(checked):
    for _ in range(3):
        doubled(ones(), torch.empty(8, device="cuda"), n=2)
        doubled(ones() + 1, ones())
    assert found(checked) == []
    doubled(ones(), torch.empty(8, device="cuda"))
    doubled(torch.empty(8, device="cuda"), ones())
    assert found(checked) == [("uninitialized-read", "load")]


def test_a_write_that_pytorch_does_not_see_counts(checked):
    x = torch.empty(8, device="cuda")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(x.fill_, 3).result()
    assert (doubled(x, ones()).tolist(), found(checked)) == ([6] * 8, [])


def test_a_tensor_may_grow(checked):
    x = torch.empty(2, device="cuda").resize_(4096).fill_(1)
    assert (doubled(x, torch.empty_like(x)).sum().item(), found(checked)) == (8192, [])


def test_pinned_memory_is_in_a_kernels_reach(checked):
    out = doubled(torch.ones(4, pin_memory=True), ones(), n=5)
    assert (out.tolist()[:4], found(checked)) == ([2] * 4, [("out-of-bounds", "load")])
