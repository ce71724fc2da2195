"""device="cuda" in PyTorch. Where both devices are tested, the GPU shows what is right."""

import copy
import io
import pickle
import re

import pytest
import torch
from torch.utils.checkpoint import checkpoint

import pycumem as cm


def gpu():
    return torch.ones(4, device="cuda")


def host():
    return torch.ones(4)


def by_default():
    with torch.device("cuda"):
        return torch.zeros(2)


def gradient():
    layer = torch.nn.Linear(4, 2).cuda()
    layer(gpu()).sum().backward()
    return layer.weight.grad


def gradient_across(leaf, move):
    move(leaf.requires_grad_()).sum().backward()
    return leaf.grad


def checkpointed():
    return gradient_across(gpu(), lambda x: checkpoint(torch.sin, x, use_reentrant=False))


class Constant(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x + 1)
    backward = staticmethod(lambda context, grad: torch.ones(4))


def saved(tensor, **options):
    torch.save(tensor, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), **options)


ON_GPU = [
    lambda: torch.tensor([1.0], device="cuda:0"),
    lambda: torch.randn(2, device=torch.device("cuda")),
    lambda: torch.arange(2, device=0),
    lambda: torch.as_tensor(host().numpy(), device="cuda"),
    lambda: torch.rand(2, device="cuda", generator=torch.Generator("cuda").manual_seed(1)),
    lambda: host().cuda(),
    lambda: host().to("cuda", torch.half),
    lambda: host().to(device=gpu().device, non_blocking=True),
    lambda: host().to(gpu()),
    lambda: host().type_as(gpu()),
    lambda: torch.zeros_like(gpu()),
    lambda: gpu().new_tensor([1]),
    lambda: gpu()[1:].t().contiguous().half(),
    lambda: torch.softmax(gpu() * 2, 0) @ gpu(),
    lambda: gpu() + torch.tensor(2),
    lambda: copy.deepcopy(gpu()),
    lambda: torch.nn.Linear(2, 2, device="cuda").weight,
    lambda: torch.nn.BatchNorm1d(2).to("cuda").running_mean,
    by_default,
    gradient,
    checkpointed,
    lambda: gradient_across(gpu(), torch.Tensor.cpu),
    lambda: gradient_across(gpu(), lambda x: x.split(2)[0]),
    lambda: torch.nn.functional.one_hot(gpu().long()),
    lambda: saved(gpu()),
    lambda: saved(host(), map_location="cuda"),
    lambda: pickle.loads(pickle.dumps(gpu())),
]
ON_HOST = [
    host,
    lambda: gradient_across(host(), torch.Tensor.cuda),
    lambda: gradient_across(host(), Constant.apply),
    lambda: saved(gpu(), map_location="cpu"),
    lambda: gpu().cpu(),
    lambda: gpu().to("cpu"),
    lambda: gpu().to(host()),
    lambda: torch.zeros_like(gpu(), device="cpu"),
    lambda: host().copy_(gpu()),
    lambda: host().pin_memory(),
    lambda: torch.nn.Linear(2, 2).cuda().cpu().weight,
]


@pytest.mark.parametrize("make", ON_GPU + ON_HOST, ids=range(len(ON_GPU + ON_HOST)))
def test_a_tensor_knows_where_it_is(checked, make):
    tensor, is_on_gpu = make(), make in ON_GPU
    assert (tensor.is_cuda, tensor.is_cpu) == (is_on_gpu, not is_on_gpu)
    assert str(tensor.device) == ("cuda:0" if is_on_gpu else "cpu")


def test_moving_copies_and_staying_does_not(checked):
    there = (here := host()).cuda()
    there.cpu().zero_()
    here.zero_()
    assert there.sum().item() == 4
    assert there.cuda() is there.to("cuda") is there


def test_a_tensor_is_still_there_in_the_next_block(device_name):
    with cm.checking(device_name):
        tensor = gpu()
    with cm.checking(device_name):
        assert tensor.is_cuda


def test_numpy_is_refused(checked):
    with pytest.raises(TypeError, match=r"Use Tensor.cpu\(\)"):
        gpu().numpy()


def test_the_questions_that_tests_ask(checked):
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    assert torch.cuda.is_available()
    assert torch.cuda.current_device() == 0 < torch.cuda.device_count()
    assert torch.cuda.get_device_capability() == checked.capability
    assert torch.cuda.get_device_name() == checked.model
    assert torch.cuda.get_device_properties(gpu().device).multi_processor_count > 0
    with torch.cuda.device(gpu().device):
        torch.testing.assert_close(gpu() + 1, 2 * gpu())


@pytest.mark.parametrize("seed", ["manual_seed", "cuda.manual_seed", "cuda.manual_seed_all"])
def test_a_seed_repeats_the_numbers(checked, seed):
    def draw():
        eval(f"torch.{seed}")(5)
        return torch.rand(4, device="cuda").tolist()

    assert draw() == draw() != torch.rand(4, device="cuda").tolist()


def test_a_reference_in_halves_is_as_exact_as_a_gpus(checked):
    x, grad = torch.randn(2, 1024, 32, device="cuda").half()
    bias = torch.zeros(32, dtype=torch.half, device="cuda", requires_grad=True)
    torch.nn.functional.layer_norm(x, (32,), torch.ones_like(bias), bias).backward(grad)
    torch.testing.assert_close(bias.grad, grad.float().sum(0).half())


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: torch.cuda.Stream(), "torch.cuda.Stream"),
        (lambda: torch.cuda.Event(enable_timing=True), "torch.cuda.Event"),
        (lambda: torch.cuda.memory_allocated(), "torch.cuda.memory_allocated"),
        (lambda: torch.ones(1, device="cuda:1"), "cuda:1"),
        (lambda: torch.autocast("cuda"), "torch.autocast"),
        (lambda: torch.cuda.current_stream(), "torch.cuda.current_stream"),
        (lambda: torch.cuda._lazy_init(), "`(lambda: torch.cuda._lazy_init(),"),
    ],
)
def test_the_rest_is_refused_by_name(on_cpu, call, name):
    with pytest.raises(cm.UnsupportedError, match=re.escape(name)):
        call()
