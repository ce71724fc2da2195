"""A warp should go along a row. A shared tile turns the corner, and padding spreads its banks."""

import numpy as np

import pycumem as cm
from pycumem.lessons.record import CAUSE, FIX, PROOF, SURPRISE, Judged, Lesson, Report, Step

N, RAGGED = 64, 50  # the sides of the matrices that are profiled, and of one more in the proof
TIMED = {"transpose": 4096, "product": 1024}  # those that are timed, on a GPU
SIDES = {"transpose": 32, "product": 16}  # of a block
TRANSPOSES = ["transpose_naive", "transpose_tiled", "transpose_padded"]
PRODUCTS = ["product_naive", "product_tiled", "product_padded"]


def prepare(dev: cm.Device, kernel: str, n: int) -> tuple[cm.Launch, list[cm.Buffer]]:
    """The launch, its inputs and its output. Small whole numbers keep every sum exact."""
    job = kernel.partition("_")[0]
    *inputs, output = ("in", "out") if job == "transpose" else ("A", "B", "C")
    values = np.random.default_rng(0).integers(0, 10, (len(inputs), n, n), np.int8)
    buffers = [
        dev.array(each, "float32", name=name) for name, each in zip(inputs, values, strict=True)
    ]
    side, blocks = SIDES[job], -(-n // SIDES[job])
    launch = dev.kernels[kernel][(blocks, blocks), (side, side)]
    return launch, [*buffers, dev.empty((n, n), "float32", name=output)]


def profile_of(report: Report, kernel: str) -> cm.Profile:
    with report.open(check=True) as dev:
        launch, buffers = prepare(dev, kernel, N)
        return launch.profile(*buffers, N)


def measure(report: Report) -> None:
    counts, seconds = {}, {}
    with report.open(check=True) as dev:
        for kernel in TRANSPOSES + PRODUCTS:
            launch, buffers = prepare(dev, kernel, N)
            profile = launch.profile(*buffers, N)
            totals = "sectors", "wasted_sectors", "passes", "bank_conflicts"
            counts[kernel] = {name: getattr(profile, name) for name in totals}
    with report.open(check=False) as dev:
        for kernel in [] if report.on_cpu else TRANSPOSES + PRODUCTS:
            n = TIMED[kernel.partition("_")[0]]
            launch, buffers = prepare(dev, kernel, n)
            seconds[kernel] = launch.time(*buffers, n, repeat=5, restore=False).median
    report.observed |= {"n": N, "counts": counts, "seconds": seconds}


def tabulate(report: Report, step: Step, kernels: list[str]) -> None:
    """The executor's times would say nothing, so only a GPU's are given."""
    counts, seconds = report.observed["counts"], report.observed["seconds"]
    heads = [f"kernel, n = {N}", "sectors", "wasted", "passes", "from conflicts"]
    rows = [[kernel, *counts[kernel].values()] for kernel in kernels]
    if seconds:
        heads.append(f"µs, n = {TIMED[kernels[0].partition('_')[0]]}")
        rows = [[*row, f"{seconds[row[0]] * 1e6:.1f}"] for row in rows]
    step.table(heads, rows)


def surprise(report: Report) -> None:
    profile = profile_of(report, "transpose_naive")
    read, written = profile.rows.transactions.tolist()
    report.reproduced = written > read

    step = report.step(SURPRISE)
    step.gist = (
        f"A transpose reads and writes the same bytes. Its reads move {read:,} sectors of memory, "
        f"and its writes {written:,}."
    )
    step.say(
        "A transpose reads as many bytes as it writes, so you might expect both lines to cost the "
        "same. Global memory moves in sectors of 32 bytes, and a profile counts them:"
    )
    step.show_kernel("transpose_naive")
    step.show_profile(profile)


def cause(report: Report) -> None:
    tiled = profile_of(report, "transpose_tiled")
    step = report.step(CAUSE)
    step.gist = (
        "A warp writes down a column, so each of its threads needs a sector to itself. A shared "
        f"tile cures that, but bank conflicts then cause {tiled.bank_conflicts:,} of its "
        f"{tiled.passes:,} passes."
    )
    step.say(
        "The 32 threads of a warp make each request together. Along a row their floats fill 4 "
        "sectors, and down a column they touch 32. A tile in shared memory lets a block read rows "
        "and write rows. But shared memory has 32 banks, each of which gives one word in a pass, "
        "and a column of this tile lies all in one bank:"
    )
    step.show_kernel("transpose_tiled")
    step.show_profile(tiled)


def fix(report: Report) -> None:
    naive, tiled, _ = (report.observed["counts"][kernel]["sectors"] for kernel in PRODUCTS)
    step = report.step(FIX)
    step.gist = (
        "Turn the corner in a padded tile: tile[32][33]. Tiles also spare a product its repeated "
        f"reads: {tiled:,} sectors in place of {naive:,}."
    )
    step.say("Pad each row with one float. A column then meets every bank once.")
    step.show_kernel("transpose_padded")
    tabulate(report, step, TRANSPOSES)
    step.say("A product has another trouble: it reads the same values again and again.")
    step.show_kernel("product_naive")
    step.show_profile(profile_of(report, "product_naive"))
    step.say(
        "With tiles, a block reads each value once for 16 uses. No warp goes down a column of "
        "these tiles, so here padding only adds conflicts. Profile before you pad."
    )
    step.show_kernel("product_tiled")
    tabulate(report, step, PRODUCTS)


def count_wrong(dev: cm.Device, kernel: str, n: int) -> int:
    launch, buffers = prepare(dev, kernel, n)
    launch(*buffers, n)
    *inputs, output = (buffer.to_numpy() for buffer in buffers)
    expected = inputs[0].T if len(inputs) == 1 else inputs[0] @ inputs[1]
    return int(np.count_nonzero(output != expected))


def proof(report: Report) -> None:
    kernels, counts = ["transpose_padded", "product_tiled"], report.observed["counts"]
    with report.open(check=True) as dev:
        wrong = {k: sum(count_wrong(dev, k, n) for n in (N, RAGGED)) for k in kernels}
    results = {
        k: [wrong[k], counts[k]["wasted_sectors"], counts[k]["bank_conflicts"]] for k in kernels
    }
    totals = np.sum(list(results.values()), axis=0).tolist()
    report.observed["wrong_fixed"] = wrong
    report.fixed = not any(totals) and not dev.findings

    step = report.step(PROOF)
    step.gist = (
        f"The padded transpose and the tiled product have {totals[0]:,} wrong values, "
        f"{totals[1]:,} wasted sectors and {totals[2]:,} bank conflicts."
    )
    step.table(
        ["kernel", f"wrong values, n = {N} and {RAGGED}", "wasted sectors", "bank conflicts"],
        ([kernel, *(Judged(count, not count) for count in row)] for kernel, row in results.items()),
    )
    step.show_findings(dev.findings)


LESSON = Lesson(
    "tiles",
    "The same bytes cost eight times as much",
    [measure, surprise, cause, fix, proof],
    try_it="Pad the transpose's rows with two floats instead of one. How many passes does a "
    "column take then?",
)
