"""Valid PTX that the compiler seldom writes.

`python tests/executor/unusual_ptx.py FOLDER` writes these and a sample of the opcode table as
files, for a fuzzer to start from.
"""

import sys
from pathlib import Path

import opcode_cases
import tile_table
from opcode_table import FAMILIES

MODULE = """.version 8.3
.target sm_75
.address_size 64
{declarations}
.visible .entry k(.param .u64 out) {{
.reg .b32 t, x, r<4>; .reg .b64 at, l<4>; .reg .pred p, q;
mov.u32 t, %tid.x; mov.u32 x, 0; ld.param.u64 at, [out]; mad.wide.u32 at, t, 4, at;
{body}
st.u32 [at], x;
}}
"""


# A body, declarations, and the value of x in lane t.
VALID = {
    "branch table": (
        """rem.u32 r0, t, 3; table: .branchtargets A, B, C; brx.idx r0, table;
        A: add.u32 x, x, 1; B: add.u32 x, x, 10; C: add.u32 x, x, 100;""",
        "",
        lambda t: [111, 110, 100][t % 3],
    ),
    "loop with two entries": (
        """and.b32 r0, t, 1; setp.eq.u32 p, r0, 0; mov.u32 x, t; @p bra B;
        A: add.u32 x, x, 7; B: mad.lo.u32 x, x, 2, 1; setp.lt.u32 p, x, 40; @p bra A;""",
        "",
        lambda t: next(x for n in range(9) if (x := (2 * t + 16 + 14 * (t % 2)) * 2**n - 15) >= 40),
    ),
    "exit in a function": (
        "st.u32 [at], 5; call leave, (t); mov.u32 x, 9;",
        ".func leave(.reg .b32 t) { .reg .pred p; setp.lt.u32 p, t, 7; @p exit; ret; }",
        lambda t: 5 if t < 7 else 9,
    ),
    "guarded call with a register result": (
        "setp.lt.u32 p, t, 9; mov.u32 x, 3; @p call (x), twice, (t);",
        ".func (.reg .b32 y) twice(.reg .b32 a) { add.u32 y, a, a; ret; }",
        lambda t: 2 * t if t < 9 else 3,
    ),
    "instruction that changes its own guard": (
        """setp.lt.u32 p, t, 16; setp.eq.u32 q, t, 99;
        @p setp.lt.u32 p|q, t, 8; selp.u32 x, 1, 0, q;""",
        "",
        lambda t: int(8 <= t < 16),
    ),
    "load into its own address": (
        "st.u32 [at], t; mov.b64 l0, at; ld.u32 l0, [l0]; cvt.u32.u64 x, l0;",
        "",
        lambda t: t,
    ),
    "vector register": (
        """.reg .v2 .b32 v; mov.v2.b32 v, {t, 3}; mov.v2.b32 v, {v.y, v.x};
        mad.lo.u32 x, v.y, 10, v.x;""",
        "",
        lambda t: 10 * t + 3,
    ),
    "special register as a vector": (
        "mov.v4.u32 {r0, r1, r2, r3}, %ntid; mad.lo.u32 x, r0, t, r2;",
        "",
        lambda t: 32 * t + 1,
    ),
    "conversion that stays finite": (
        """.reg .b16 h; shl.b32 r0, 1, t; cvt.rn.f32.u32 r1, r0; cvt.rn.satfinite.f16.f32 h, r1;
        cvt.rni.u32.f16 x, h;""",
        "",
        lambda t: min(2**t, 65504),
    ),
    "128-bit register": (
        """.reg .b128 w; .local .align 16 .b8 cell[16]; cvt.u64.u32 l0, t; mov.b64 l1, 7;
        mov.b128 w, {l1, l0}; st.local.b128 [cell], w; ld.local.u32 x, [cell+8];""",
        "",
        lambda t: t,
    ),
    "constant through a generic address": (
        "cvta.const.u64 l0, c; ld.u32 x, [l0+4]; cvta.to.const.u64 l1, l0; ld.const.u32 r0, [l1];"
        "add.u32 x, x, r0;",
        ".const .u32 c[2] = {1, 20};",
        lambda t: 21,
    ),
    "hints": (
        """prefetch.global.L2 [at]; st.global.wt.u32 [at], t; fence.sc.gpu; membar.sys;
        ld.global.L1::evict_last.L2::128B.u32 x, [at]; .pragma "nounroll";""",
        "",
        lambda t: t,
    ),
    "value kept from the last time round a loop": (
        """mov.u32 r0, 0; L: setp.eq.u32 p, r0, 0; @!p add.u32 x, x, r1; mul.lo.u32 r2, r0, t;
        mov.u32 r3, r1; mov.u32 r1, r2; add.u32 r0, r0, 1; setp.lt.u32 p, r0, 4; @p bra L;
        mad.lo.u32 x, r3, 100, x;""",
        "",
        lambda t: 203 * t,
    ),
    "struct through a function pointer": (
        """mov.u64 l0, second; shape: .callprototype (.param .b32 _) _ (.param .align 4 .b8 _[12]);
        { .param .align 4 .b8 a[12]; .param .b32 y; st.param.b32 [a+4], t;
        call (y), l0, (a), shape; ld.param.b32 x, [y]; }""",
        """.func (.param .b32 y) second(.param .align 4 .b8 a[12]) {
        .reg .b32 v; ld.param.b32 v, [a+4]; st.param.b32 [y], v; ret; }""",
        lambda t: t,
    ),
    "heap and printf": (
        """call (l0), malloc, (24); st.u32 [l0+20], t; ld.u32 x, [l0+20];
        cvta.global.u64 l1, empty; call (r0), vprintf, (l1, l0); call free, (l0);""",
        """.extern .func (.param .b64 block) malloc(.param .b64 size);
        .extern .func free(.param .b64 block);
        .extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
        .global .b8 empty[8];""",
        lambda t: t,
    ),
    "stack that grows and shrinks": (
        """stacksave.u64 l0; alloca.u64 l1, 64, 16; st.local.u32 [l1+60], t;
        alloca.u64 l2, 8; st.local.u64 [l2], 0; ld.local.u32 x, [l1+60]; stackrestore.u64 l0;""",
        "",
        lambda t: t,
    ),
    "shared memory by name and by a narrow address": (
        """mov.u32 r0, cells; mad.lo.u32 r1, t, 4, r0; st.shared.u32 [r1], t; bar.sync 0;
        ld.shared.v2.u32 {r2, r3}, [cells+8]; bar.warp.sync -1; mad.lo.u32 x, r2, t, r3;""",
        ".shared .align 8 .b32 cells[32];",
        lambda t: 2 * t + 3,
    ),
    "constant expressions in operands": (
        """mad.lo.u32 x, t, WARP_SZ * 2, !0 + 1; mov.f32 r0, 1.0 / 4.0 + (2.0);
        mul.f32 r0, r0, 4.0; cvt.rni.u32.f32 r0, r0; add.u32 x, x, r0;""",
        "",
        lambda t: 64 * t + 11,
    ),
    "array element as an address": (
        """.local .u32 cells[4]; st.local.u32 cells[3], t; ld.local.u32 x, [cells+12];
        ld.global.u32 r0, table[1 + 1]; add.u32 x, x, r0;""",
        ".global .u32 table[3] = {1, 2, WARP_SZ};",
        lambda t: t + 32,
    ),
    "numbered variables": (
        """.local .u32 own<3>; st.local.u32 [own0], t; st.local.u32 [own2], 5;
        st.global.u32 [all1], 7; ld.local.u32 x, [own0]; ld.global.u32 r0, [all1];
        ld.global.u32 r1, [all0]; mad.lo.u32 x, x, r0, r1;""",
        ".global .u32 all<2>;",
        lambda t: 7 * t,
    ),
    "alias of a function": (
        "call (x), other, (t);",
        """.func (.reg .b32 y) twice(.reg .b32 a) { add.u32 y, a, a; ret; }
        .func (.reg .b32 y) other(.reg .b32 a); .alias other, twice;""",
        lambda t: 2 * t,
    ),
    "special register with the components of a colour": (
        "mov.u32 r0, %tid.r; mov.u32 r1, %ntid.g; add.u32 x, r0, r1;",
        "",
        lambda t: t + 1,
    ),
    "reciprocal of a double, where .ftz flushes nothing": (
        """cvt.u64.u32 l0, t; add.u64 l0, l0, 0x7fe0000000000000; rcp.rz.ftz.f64 l1, l0;
        rcp.rz.f64 l2, l0; setp.eq.b64 p, l1, l2; selp.u32 x, 1, 0, p;""",
        "",
        lambda t: 1,
    ),
    "marks of the preprocessor": (
        'mov.u32 x, t;\n# 7 "k.ptx"\n#line 9 "k.ptx"\nadd.u32 x, x, 1;',
        '.entry idle() .pragma "nounroll", "nounroll"; { ret; }',
        lambda t: t + 1,
    ),
    "uniform value read before its place in the text": (
        "bra B; A: add.u32 x, r1, t; bra C; B: mov.u32 r0, %ntid.x; add.u32 r1, r0, 5; bra A; C:",
        "",
        lambda t: 37 + t,
    ),
}


def write_seeds(folder):
    texts = [MODULE.format(body=body, declarations=more) for body, more, _ in VALID.values()]
    for family in FAMILIES:
        texts += [opcode_cases.module_text([case]) for case in opcode_cases.cases(family)[::3]]
    for family in tile_table.FAMILIES:
        texts += [tile_table.module_text([case]) for case in tile_table.cases(family)[::3]]
    folder.mkdir(parents=True, exist_ok=True)
    for at, text in enumerate(texts):
        (folder / f"seed_{at}.ptx").write_text(text)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
