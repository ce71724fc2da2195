"""PyTorch's `load`, which needs a GPU. Two of the scripts use `load_inline`."""

from pathlib import Path

import pytest
import torch
from torch.utils.cpp_extension import load

import pycumem as cm
from reading import found, gaps

SOURCE = str(Path(__file__).with_name("extension") / "kernels.cu")


def test_an_extension_through_its_life(gpu_name, tmp_path):
    """It is all one test, since a process builds and loads an extension only once."""

    def block(**options):
        return cm.checking(gpu_name, **{"on_finding": "collect", **options})

    x = torch.arange(8.0, device="cuda")
    with block() as device:
        load("scaling", [SOURCE], build_directory=str(tmp_path), is_python_module=False)
        scale = torch.ops.pycumem_tests.scale
        assert scale(x, 3, 8).tolist() == (3 * x).tolist()
        assert (found(device), gaps(device)) == ([], [])
        scale(x[:5], 1, 6)
        assert sorted(found(device)) == [("out-of-bounds", "load"), ("out-of-bounds", "store")]
        assert "x[5]" in "".join(each.message for each in device.findings)

    assert scale(x, 5, 8).tolist() == (5 * x).tolist()

    with block() as device, torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        assert scale(x + 1, 2, 8).tolist() == (2 * x + 2).tolist()
        scale(x, 1, 6).cpu()  # copy
        assert found(device) == [("unwritten-copy", "copy")]

    with block() as device:
        assert scale(x, 7, 8, True).tolist() == (7 * x).tolist()
        assert found(device) == []
        assert ["ran unchecked" in gap for gap in gaps(device)] == [True]

    with block(on_finding="raise"), pytest.raises(cm.FindingError):
        scale(x[:5], 1, 6)


def test_with_no_gpu_it_is_a_clear_error(on_cpu, tmp_path):
    with pytest.raises(cm.UnsupportedError, match=r"extension 'scaling'.*GPU"):
        load("scaling", [SOURCE], build_directory=str(tmp_path))
