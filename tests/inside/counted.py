"""The launches that Nsight Compute has counted: whole kernels, and single requests of one warp."""

import random
import re
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
LANES, IDLE = 32, -1
BATCH, BASE = 4, 33  # see record_ncu.py
CATALOG = [
    *(f"transpose_{kind}" for kind in ("naive", "tiled", "padded")),
    *(f"product_{kind}" for kind in ("naive", "tiled", "padded")),
]

# In each round, each lane makes one access at its offset in that round's request, if it has one.
REQUEST = """
struct Offsets {{ int of[4][32]; }};
extern "C" __global__ void {name}(Offsets offsets, char *memory, int rounds) {{
    __shared__ __align__(128) char tile[16384];
    long long start = "{space}"[0] == 's' ? __cvta_generic_to_shared(tile) : (long long)memory;
    unsigned sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {{
        int at = offsets.of[(round > 0) + (round > 33) + (round > 33 + 33 * 33)][threadIdx.x];
        unsigned a = sum, b = a + 1, c = a + 2, d = a + 3;
        if (at >= 0)
            asm volatile("{instruction};"
                         : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : "l"(start + at) : "memory");
        sum += a + b + c + d;
        __syncwarp();
    }}
    if (sum == 0xdeadbeef && blockIdx.y) __trap();
}}
"""
OPERANDS = {
    1: ("u8", "%0"), 2: ("u16", "%0"), 4: ("u32", "%0"),
    8: ("v2.u32", "{%0, %1}"), 16: ("v4.u32", "{%0, %1, %2, %3}"),
}  # fmt: skip


def instruction(space, access, size):
    suffix, values = OPERANDS[size]
    kept = "volatile.shared" if space == "shared" else space  # though nothing else uses the tile
    return {
        "read": f"ld.{kept}.{suffix} {values}, [%4]",
        "write": f"st.{kept}.{suffix} [%4], {values}",
        "atomic": f"atom.{space}.exch.b32 %0, [%4], %1",
        "tile": f"ldmatrix.sync.aligned.m8n8.x4.shared.b16 {values}, [%4]",
    }[access]


def random_request(rng, size, is_whole):
    """Offsets with the regularities that a GPU looks for, at times spoilt in one lane."""
    mask = rng.choice([31, 31, 30, 29, 28, 27, 23, 15, 7, 14, 13, 24, 16, 3, 1, 0])
    keys = [lane & mask for lane in range(LANES)]
    if rng.random() < 0.3:  # the lanes of each part agree in a way of their own
        part = rng.choice([4, 8, 16])
        masks = [rng.choice([31, 30, 29, 28]) for _ in range(LANES // part)]
        keys = [lane & masks[lane // part] for lane in range(LANES)]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    start, stride = rng.choice([0, 0, rng.randrange(32)]), rng.choice([1, 1, 1, 2, 3, 4, 8, 16, 17])
    places = [start + stride * rank for rank in range(LANES)]
    if rng.random() < 0.35:
        places = rng.choices(range(rng.choice([8, 32, 64, 512])), k=LANES)
    offsets = [size * places[ranks[key]] for key in keys]
    if rng.random() < 0.2:
        offsets[rng.randrange(LANES)] = size * rng.randrange(64)
    few = rng.getrandbits(32) & rng.getrandbits(32) & rng.getrandbits(32)
    partial = [0xFFFF, 0xFF, 0xFF0000, 0xFF00FF, 0x55555555, 0x33333333, 0x1010101, few, few, ~few]
    active = -1 if is_whole or rng.random() < 0.5 else rng.choice(partial) or 1
    return [offset if active >> lane & 1 else IDLE for lane, offset in enumerate(offsets)]


def random_requests(seed, scale):
    rng = random.Random(seed)
    kinds = [("shared", "atomic", 4, 1), ("shared", "tile", 16, 2)]
    for access in "read", "write":
        kinds += [("global", access, size, 1) for size in OPERANDS]
        kinds += [
            ("shared", access, size, 1 if size < 8 else 7 if access == "read" else 3)
            for size in OPERANDS
        ]
    return [
        [space, access, size, random_request(rng, size, is_whole=access == "tile")]
        for space, access, size, weight in kinds
        for _ in range(weight * scale)
    ]


class Requester:
    def __init__(self, device):
        self.device, self.kernels = device, {}
        self.memory = device.zeros(16384, "int8", name="memory")

    def prepare(self, batch):
        """A launch and its arguments, for up to BATCH requests of one kind."""
        space, access, size, _ = batch[0]
        name = f"{space}_{access}_{size}"
        if name not in self.kernels:
            spelt = instruction(space, access, size)
            text = REQUEST.format(name=name, space=space, instruction=spelt)
            self.kernels[name] = self.device.compile(text)[name]
        offsets = np.resize(np.array([request[3] for request in batch], "int32"), BATCH * LANES)
        rounds = sum(BASE**place for place in range(len(batch)))
        return self.kernels[name][1, LANES], (offsets.view("V512")[0], self.memory, rounds)


def kernel_launches(device):
    """By name, a launch and its arguments."""
    text = (HERE / "counted.cu").read_text()
    module = device.compile(text, filename="counted.cu")
    buffers = [device.malloc(1 << 20, name=name) for name in ("in", "out", "third")]
    for buffer in buffers:
        buffer.memset(0)
    for name in re.findall(r"^(?:KERNEL\(|TILED\(|__global__ void )(\w+)", text, re.MULTILINE):
        yield name, module[name][4, 128], buffers[:2]
    for name in CATALOG:
        side, count = (32, 2) if name.startswith("transpose") else (16, 3)
        launch = device.kernels[name][(96 // side,) * 2, (side, side)]
        yield name, launch, [*buffers[:count], 96]
