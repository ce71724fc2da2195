"""What the checker cannot follow, it refuses by name.

The CPU device would refuse most of these before the checker saw them, so they go through the fake
driver, which takes any PTX.
"""

import json

import pytest

from child import output_of

MODULE = """.version 8.0
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 pointer) {{
    .reg .b64 a, descriptor;
    .reg .b32 r<8>;
    .reg .f32 f<4>;
    .reg .pred p;
    .shared .align 16 .b8 tile[1024];
    ld.param.u64 a, [pointer];
    {}
    ret;
}}"""
# The words for each, or None if it is named by its spelling.
REFUSED = {
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {f0, f1, f2, f3}, descriptor, descriptor,"
    " p, 1, 1, 0, 0;": None,
    "tcgen05.dealloc.cta_group::1.sync.aligned.b32 r0, 32;": None,
    "notyetinvented.b32 r0, r1;": None,
    "mapa.u64 a, a, 1;": None,
    "tex.1d.v4.f32.s32 {f0, f1, f2, f3}, [a, {r0}];": None,
    "cp.async.bulk.global.shared::cta.bulk_group [a], [tile], 16;": None,
    "stmatrix.sync.aligned.m8n8.x1.shared.b16 [tile], {r0};": None,
    "wmma.load.a.sync.aligned.row.m8n8k32.s4 {r0}, [a];": None,
    "mbarrier.try_wait.parity.shared.b64 p, [tile], 1;": None,
    "mbarrier.arrive.expect_tx.shared.b64 _, [tile], 16;": None,
    "fence.proxy.tensormap::generic.acquire.gpu [a], 128;": None,
    "ld.shared::cluster.u32 r0, [r1];": "memory access",
    "ld.global.u32 [a], r0;": "memory access",
    "ld.global.v4.u64 {a, a, a, a}, [a];": "memory access",
}
ACCEPTED = [
    "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {f0, f1, f2, f3}, {r0, r1}, {r2},"
    " {f0, f1, f2, f3};",
    "redux.sync.add.u32 r0, r1, 0xffffffff;",
    "vabsdiff4.u32.u32.u32 r0, r1, r2, r3;",
    "cp.async.wait_all;",
    "mbarrier.pending_count.b64 r0, a;",
    "fence.acq_rel.cluster;",
    "griddepcontrol.wait;",
    "prefetch.global.L2 [a];",
]
LAUNCH_EACH = """
import json
outcomes = {}
for check in (True, False):
    device = cm.Device("cuda", check=check)
    for instruction, module in MODULES.items():
        try:
            device.load_ptx(module).k[1, 32](device.malloc(64))
            outcomes.setdefault(instruction, []).append("launched")
        except cm.UnsupportedError as error:
            outcomes.setdefault(instruction, []).append(str(error))
print(json.dumps(outcomes))
"""


@pytest.fixture(scope="module")
def outcomes(fake_driver):
    """What became of each instruction, checked and unchecked."""
    modules = {instruction: MODULE.format(instruction) for instruction in [*REFUSED, *ACCEPTED]}
    return json.loads(output_of(f"MODULES = {modules!r}{LAUNCH_EACH}", **fake_driver))


@pytest.mark.parametrize("instruction", REFUSED, ids=lambda text: text.split()[0])
def test_what_may_reach_memory_unseen_is_refused(outcomes, instruction):
    checked, unchecked = outcomes[instruction]
    assert checked.startswith("the checker does not support")
    assert (REFUSED[instruction] or f"'{instruction.split()[0]}'") in checked.splitlines()[0]
    assert f"PTX line 11: {instruction}" in checked
    assert checked.count("check=False") == 1
    assert unchecked == "launched"


@pytest.mark.parametrize("instruction", ACCEPTED, ids=lambda text: text.split()[0])
def test_what_reaches_no_memory_is_checked(outcomes, instruction):
    assert outcomes[instruction] == ["launched", "launched"]
