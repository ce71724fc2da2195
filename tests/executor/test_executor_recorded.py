"""Both devices against what `record_gpu.py` saw a GPU give."""

import re

import numpy as np
import opcode_cases
import pytest
import random_kernels
from edge_values import FLOATS, width
from opcode_table import FAMILIES
from record_gpu import digest, opcode_key, recorded_digests, recorded_opcodes

SOME_LANES = 0x9C3A50F6


def recorded(case):
    return recorded_opcodes()[opcode_key(case)].reshape(case.shape)


def as_numbers(bits, kind):
    """With a row for each half of an f16x2."""
    size = width(kind) // 8
    dtype = FLOATS[kind.removesuffix("x2")]
    with np.errstate(invalid="ignore"):
        return bits.astype(f"u{size}").view(dtype).reshape(len(bits), -1).T.astype("f8")


def without_payloads(case, results):
    """PTX leaves it open which NaN these pass on, and on a GPU that is up to the assembler."""
    if not re.match(r"(abs|neg|cvt\.f32)\.f32|(?!mov|selp|slct|copysign).*\.f64", case.spelling):
        return results
    return np.array(
        [
            np.where(np.isnan(as_numbers(row, kind)[0]), np.uint64(2**64 - 1), row)
            if kind in FLOATS
            else row
            for row, kind in zip(results, case.results, strict=True)
        ]
    )


def differences(case, found, expected):
    """A line about the first inputs that give other bits, if any do."""
    found, expected = without_payloads(case, found), without_payloads(case, expected)
    masks = [[1 if kind == "pred" else 2 ** width(kind) - 1] for kind in case.results]
    wrong = np.flatnonzero(((found ^ expected) & np.array(masks, np.uint64)).any(axis=0))
    if not wrong.size:
        return []
    given, got, due = (
        [hex(x) for x in rows[:, wrong[0]]] for rows in (case.inputs, found, expected)
    )
    return [f"{case.spelling} on {given} gave {got}, not {due} ({wrong.size} wrong)"]


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "approximate"])
def test_each_spelling_gives_the_recorded_bits(unchecked, family):
    cases, wrong = opcode_cases.cases(family), []
    for case, found in zip(cases, opcode_cases.run(unchecked, cases), strict=True):
        wrong += differences(case, found, recorded(case))
    assert not wrong, "\n".join(wrong)


# The errors that the PTX manual allows, as (relative, absolute), and the inputs they hold for.
ALLOWED = {
    "div": (2**-22, 0, np.inf),
    "rcp": (2**-23, 0, np.inf),
    "sqrt": (2**-23, 0, np.inf),
    "rsqrt": (2**-22.9, 0, np.inf),
    "sin": (0, 2**-20.5, 2 * np.pi),
    "cos": (0, 2**-20.5, 2 * np.pi),
    "lg2": (2**-22, 2**-22, np.inf),
    "ex2": (2**-22, 0, np.inf),
    "tanh": (2**-11, 0, np.inf),
}
# For halves the manual has other bounds. For .ftz.f64 it has none, but the result has 20 bits.
COARSE = {
    "ex2.approx.f16": (2**-9.9, 0),
    "tanh.approx.f16": (0, 2**-10.987),
    "ftz.f64": (2**-19, 0),
}


def test_approximate_instructions_are_as_near_as_ptx_promises(unchecked):
    cases = opcode_cases.cases("approximate")
    for case, results in zip(cases, opcode_cases.run(unchecked, cases), strict=True):
        opcode, kind = case.spelling.split()[0], case.results[0]
        relative, absolute, reach = ALLOWED[opcode.split(".")[0]]
        relative, absolute = next(
            (bounds for part, bounds in COARSE.items() if part in opcode), (relative, absolute)
        )
        info = np.finfo(FLOATS[kind.removesuffix("x2")])
        given, found, expected = (
            as_numbers(rows[0], kind) for rows in (case.inputs, results, recorded(case))
        )
        covered = ~np.isfinite(given) | (abs(given) <= reach)
        np.testing.assert_allclose(
            found[covered],
            expected[covered],
            rtol=relative + float(info.eps) / 2,
            atol=absolute + float(info.smallest_subnormal),
            err_msg=opcode,
        )


@pytest.mark.parametrize("family", [name for name in FAMILIES if not name.startswith("warp")])
def test_lanes_whose_guard_fails_keep_their_values(cpu, family):
    cases, wrong = opcode_cases.cases(family), []
    runs = [opcode_cases.run(cpu, cases, lanes) for lanes in (opcode_cases.ALL_LANES, SOME_LANES)]
    for case, whole, part in zip(cases, *runs, strict=True):
        chosen = SOME_LANES >> np.arange(case.shape[1]) % 32 & 1
        wrong += differences(case, part, whole * chosen.astype(np.uint64))
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("seeds", "debug"),
    [
        (range(4), False),
        (range(4, 8), True),
        (range(1025, 1031), False),
        (range(1020, 1024), True),
        (range(1320, 1324), False),
        pytest.param(range(8, 30), False, marks=pytest.mark.unsanitized),
    ],
)
def test_random_kernels_give_the_recorded_bytes(unchecked, seeds, debug):
    outputs = random_kernels.outputs(unchecked, seeds, debug)
    assert [digest(output) for output in outputs] == [recorded_digests()[seed] for seed in seeds]
