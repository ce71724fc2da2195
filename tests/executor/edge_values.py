"""The inputs that instructions are tried on, as bits in uint64.

The recorded GPU results depend on this file: after a change here, run `record_gpu.py` again.
"""

import functools
import math

import numpy as np

MAX_CASES = 1024
FLOATS = {"f16": np.float16, "f32": np.float32, "f64": np.float64}

# Operands that are not general numbers. All are 32 bits wide.
SMALL = {
    "count": [0, 1, 2, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 255, 256, 259,
              2**31, 2**32 - 1],
    "lane": [0, 1, 2, 5, 16, 17, 30, 31],
    "step": [0, 1, 2, 3, 16, 32, 2**32 - 1, 2**32 - 2, 2**32 - 5],
    "segment": [0, 31, 7, 0x1000, 0x101F, 0x181F, 0x1C00, 0x1E1F, 0x1F1F, 0x0A15],
    "pred": [0, 1],
}  # fmt: skip


def _signed(values, bits):
    return values + [value | 1 << bits - 1 for value in values]


def _paired(halves):
    return [low | halves[(7 * at + 3) % len(halves)] << 16 for at, low in enumerate(halves)]


# Products of these bf16 factors are ties, and the addends are too small to show in a double.
_FACTORS = [0x3F81, 0x3F83, 0x3FC0, 0xBFC0, 0x5F88, 0x1F88, 0x5F40, 0x1CC0]
_ADDENDS = _signed([0, 1, 0x0D80, 0x2180, 0x3300, 0x3F80, 0x3FC2, 0x7F7F], 16)
# As f32, the ties of bf16, tf32 and f16: among denormals, at 1, at the top and among NaNs.
_TIES = [0x8000, 0x18000, 0x1000, 0x7F8000, 0x7FF000, 0x3F808000, 0x3F818000, 0x3F801000,
         0x3F803000, 0x33000000, 0x33C00000, 0x387FE000, 0x477FF000, 0x7F7F8000, 0x7F7FF000,
         0x7F800000, 0x7FFFF000, 0x7FFFFFFE]  # fmt: skip

# Operands that make rounding hard, with their widths.
HARD = {
    "factor": (16, _FACTORS),
    "addend": (16, _ADDENDS),
    "factors": (32, _paired(_FACTORS)),
    "addends": (32, _paired(_ADDENDS)),
    "tie": (32, _signed([tie + step for tie in _TIES for step in (-1, 0, 1)], 32)),
}


def width(kind):
    if kind in HARD:
        return HARD[kind][0]
    return 32 if kind in SMALL or kind.endswith("x2") else int(kind.lstrip("busf"))


def _integers(bits, extra):
    top = 1 << bits - 1
    values = [0, 1, 2, 3, 7, 100, 127, 128, 255, 256, top - 1, top, top + 1, top >> 1, -1, -2, -3]
    values += [-100, -128, -129, 1 << bits // 2, (1 << bits // 2) - 1, 2**23, 2**24 - 1, 2**31]
    values += [0x5555555555555555, 0x0123456789ABCDEF, 0xFEDCBA9876543210, 0x9E3779B97F4A7C15]
    if extra:  # around the limits of narrower integers, and the ties of each floating-point type
        near = [2**n + step for n in (11, 15, 16, 24, 25, 31, 32, 53, 54) for step in (-1, 0, 1, 3)]
        near += [65504, 65519, 65520, 2**40 + 2**16 + 1, 2**62 + 2**38 + 1, 2**63 + 2**39]
        values += near + [-value for value in near]
    return [value % 2**bits for value in values]


def _floats(kind, extra):
    info, bits = np.finfo(FLOATS[kind]), width(kind)
    tiny, least, eps, huge = map(float, (info.tiny, info.smallest_subnormal, info.eps, info.max))
    signed = [0, least, tiny - least, tiny, 1, 1 + eps, 1 / 3, math.pi, huge, math.inf]
    values = [eps / 2, 1 - eps / 2, 0.5, 2, 3, 1000.7, math.sqrt(tiny), huge / 2, -0.7]
    if extra:
        signed += [0.5, 0.75, 1.5, 2.5, 3.5, 0.1, 7.3, 20, 88.5, 127.5, 128.5, 140, 255.5, 32767.5]
        signed += [
            65504,
            65519.9,
            65520,
            65535.5,
            2**31 - 128,
            2**31 - 0.5,
            2**32 - 0.5,
            2**52 - 0.5,
        ]
        signed += [2.0**n for n in (-150, -149, -127, -25, -24, -15, 31, 32, 63, 64, 127, 128)]
        signed += [1 + odd * 2.0**-n for n in (11, 24) for odd in (1, 1.001, 3)]
        signed += [2**-126 * (1 - 2**-25), 2**-14 * (1 - 2**-12), 3 * 2**-25, 3 * 2**-150]
        signed += [2**-126 * (1 - 2**-24), 2**126 * (1 + 2**-23)]
    with np.errstate(over="ignore"):
        numbers = np.array(signed + [-float(x) for x in signed] + values, "f8").astype(FLOATS[kind])
    infinity, quiet = (1 << bits - 1) - (1 << info.nmant), 1 << info.nmant - 1
    nans = [infinity | quiet, infinity | 5, 1 << bits - 1 | infinity | quiet | quiet >> 2 | 1]
    return numbers.view(f"u{bits // 8}").tolist() + nans


def _bfloats():
    """As `_floats` chooses them, for a type that NumPy lacks."""
    signed = [0, 1, 0x7F, 0x80, 0x3F80, 0x3F81, 0x3EAB, 0x4049, 0x7F7F, 0x7F80]
    values = [0x3B80, 0x3F7F, 0x3F00, 0x4000, 0x4040, 0x447A, 0x2000, 0x7EFF, 0xBF33]
    return _signed(signed, 16) + values + [0x7FC0, 0x7F85, 0xFFD1]


def _pool(kind, extra):
    if kind in SMALL:
        values = SMALL[kind]
    elif kind in HARD:
        values = HARD[kind][1]
    elif kind == "bf16":
        values = _bfloats()
    elif kind.endswith("x2"):
        values = _paired(_bfloats() if kind == "bf16x2" else _floats("f16", extra))
    else:
        values = _floats(kind, extra) if kind in FLOATS else _integers(width(kind), extra)
    return np.array(list(dict.fromkeys(values)), np.uint64)


@functools.cache
def inputs(kinds):
    """A row for each operand: every combination if there are few, else every pair of the first two.

    The length is a whole number of warps. A lone operand gets more values.
    """
    pools = [_pool(kind, extra=len(kinds) == 1) for kind in kinds]
    combinations = math.prod(map(len, pools))
    case = np.arange(-(-min(combinations, MAX_CASES) // 32) * 32)
    shuffler, rows, stride = np.random.RandomState(0), [], 1
    for pool in pools:
        fits = stride * len(pool) <= MAX_CASES
        picks = case // stride if fits else shuffler.randint(0, 2**30, len(case))
        rows.append(pool[picks % len(pool)])
        stride *= len(pool)
    return np.array(rows, np.uint64).reshape(len(kinds), len(case))
