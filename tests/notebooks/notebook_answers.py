"""Answers to the exercises, as edits to the cell that the reader is given.

Each is the start of the verdict that it must get, a phrase in that verdict, and the replacements.
"""

WRONG, RIGHT = "Not yet.", "Passed."
PADDED = {"if (i < n) part[t] = x[i]": "part[t] = i < n ? x[i] : 0"}
ROTATION = "ring[t] = ring[(t + 1) % 64];"
SPLIT_ROTATION = "int next = ring[(t + 1) % 64];\n__syncthreads();\nring[t] = next;"
MIRRORED = "A[x * n + y]"
TILE = """__shared__ float tile[32][32];
tile[ty][tx] = A[(blockIdx.x * 32 + ty) * n + blockIdx.y * 32 + tx];
__syncthreads();"""

ANSWERS = {
    "1-reuse": [
        (WRONG, "only by luck", {}),
        (WRONG, "values are wrong", {"    tally[": "    bins.memset(1)\n    tally["}),
        (WRONG, "the value None", {"return counts": "pass"}),
        (RIGHT, "no findings", {"dev.empty": "dev.zeros"}),
    ],
    "2-persist": [
        (WRONG, "values are wrong", {}),
        (
            WRONG,
            "In data, after the call",
            {
                "    for": "    saved = data.to_numpy()\n    for",
                "        scale[": "        data.copy_from(saved)\n        scale[",
                "return rows": "data.fill(0)\n    return rows",
            },
        ),
        (
            RIGHT,
            "no findings",
            {
                "    for": "    work = dev.empty(n, 'float32')\n    for",
                "        scale[": "        work.copy_from(data)\n        scale[",
                "(data, factor,": "(work, factor,",
                "data.to_numpy": "work.to_numpy",
            },
        ),
    ],
    "3-timing": [
        (WRONG, "values are wrong", {}),
        (WRONG, "is 4.0, and should be 2.0", {", restore=False": ""}),
        (WRONG, "at least 20", {"launch(data, n)": "", "20, restore=False": "3"}),
        (RIGHT, "no findings", {"launch(data, n)": "", ", restore=False": ""}),
    ],
    "4-stale": [
        (WRONG, "With 1,000 elements", {}),
        (WRONG, "out-of-bounds", {"n // block": "(n + block - 1) // block"}),
        (
            RIGHT,
            "no findings",
            {
                "add_unguarded[n // block": "add_guarded[(n + block - 1) // block",
                "](a, b, c)": "](a, b, c, n)",
            },
        ),
    ],
    "5-overrun": [
        (WRONG, "only by luck", {}),
        (WRONG, "out-of-bounds", {"x[i - 1]": "(i ? x[i - 1] : 0)"}),
        (WRONG, "values are wrong", {"i < n": "i > 0 && i < n - 1"}),
        (
            RIGHT,
            "no findings",
            {"x[i - 1]": "(i ? x[i - 1] : 0)", "x[i + 1]": "(i + 1 < n ? x[i + 1] : 0)"},
        ),
    ],
    "6-heap": [
        (WRONG, "got null", {}),
        (WRONG, "up to 32 MiB", {"10_000 * 1024": "2**30"}),
        (RIGHT, "no findings", {"10_000 * 1024": "28 * MiB"}),
    ],
    "7-scratch": [
        (WRONG, "528 would do. A warp", {}),
        (WRONG, "values are wrong", {"[t * n + i]": "[i * gridDim.x * blockDim.x + t]"}),
        (
            RIGHT,
            "no findings",
            {
                "[t * n + i]": "[i * gridDim.x * blockDim.x + t]",
                "[t * n + (n - 1 - i)]": "[(n - 1 - i) * gridDim.x * blockDim.x + t]",
            },
        ),
    ],
    "8-your-own-kernel": [
        (WRONG, "uninitialized-read", {}),
        (WRONG, "out-of-bounds", {"if (i < n) part": "part"}),
        (WRONG, "data-race", {**PADDED, "__syncthreads();": ""}),
        (RIGHT, "no findings", PADDED),
    ],
    "9-race": [
        (WRONG, "data-race", {}),
        (WRONG, "data-race", {"*count = place + 1": "atomicAdd(count, 1)"}),
        (RIGHT, "no findings", {"= *count;": "= atomicAdd(count, 1);", "*count = place + 1;": ""}),
    ],
    "10-barrier": [
        (WRONG, "data-race", {}),
        (WRONG, "data-race", {"% 64];": "% 64];\n__syncthreads();"}),
        (WRONG, "data-race", {ROTATION: SPLIT_ROTATION.replace("syncthreads", "syncwarp")}),
        (RIGHT, "no findings", {ROTATION: SPLIT_ROTATION}),
    ],
    "11-waits": [
        (WRONG, "It has findings", {}),
        (RIGHT, "is waited for", {"// Next batch.": "cudaStreamSynchronize(stream);"}),
    ],
    "13-tiles": [
        (WRONG, "sectors of global memory", {}),
        (WRONG, "passes through shared memory", {"// The tile.": TILE, MIRRORED: "tile[tx][ty]"}),
        (
            RIGHT,
            "no bank conflict",
            {"// The tile.": TILE.replace("[32][32]", "[32][33]"), MIRRORED: "tile[tx][ty]"},
        ),
    ],
    "14-why": [
        (WRONG, "values are wrong", {}),
        (RIGHT, "no findings", {"B[ty * n + column]": "B[(start + ty) * n + column]"}),
    ],
}
