"""A fragment of every shape, type and order runs past its buffer. The oracle is the same kernel,
unchecked, on memory that has zeros from there on."""

import random
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[1] / "executor"))
import tile_table

CASES = [case for case in tile_table.cases("wmma.load") if ".shared" not in case.spelling]
PARTS = 8


def run(device, kernel, inputs, results):
    buffers = device.array(inputs, name="inputs"), device.array(results, name="results")
    kernel[1, 32](*buffers)
    return buffers[1].to_numpy()


@pytest.mark.parametrize("part", range(PARTS))
def test_what_lies_past_the_end_is_dropped_and_the_rest_is_not(device, unchecked, part):
    cases = CASES[part :: PARTS if device.kind == "cpu" else 3 * PARTS + 1]
    module = unchecked.load_ptx(tile_table.module_text(cases))
    for at, case in enumerate(cases):
        kernel, inputs = module[f"case_{at}"], case.inputs()[0]
        size, blank = 16 * random.Random(case.spelling).randrange(1, 8), np.zeros_like(inputs)
        if stores := "store" in case.spelling:
            found = run(device, kernel, inputs, blank[:size])
            expected = run(unchecked, kernel, inputs, blank)[:size]
        else:
            found = run(device, kernel, inputs[:size], blank)
            expected = run(unchecked, kernel, np.append(inputs[:size], blank[size:]), blank)
        np.testing.assert_array_equal(found, expected, case.spelling)
        assert expected.any()
        (finding,) = device.findings
        assert (finding.kind, finding.buffer) == ("out-of-bounds", ["inputs", "results"][stores])
        device.findings.clear()
