"""Every spelling of the instructions that work on tiles, each as a kernel with its inputs.

`opcode_table` has those that work on one lane's values. A kernel here is one warp. Each of its
blocks reads a page of the input and writes a page of the output, where a register is a row of 32.
"""

import dataclasses
import re
import zlib

import numpy as np
from opcode_cases import expand

PAGE = 4096
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
BYTES = {"f16": 2, "bf16": 2, "tf32": 4, "f32": 4, "f64": 8, "s8": 1, "u8": 1, "s32": 4}
# Exponent and fraction bits.
FORMATS = {"f16": (5, 10), "bf16": (8, 7), "tf32": (8, 23), "f32": (8, 23), "f64": (11, 52)}
# What each block multiplies. Only with the first is every product and sum exact.
VALUES = ["whole", "alike", "far apart", "tiny", "special"]

KERNEL = """\
.visible .entry {name}(.param .u64 inputs, .param .u64 results) {{
.reg .b64 %in, %out, %from, %to, %wide<32>; .reg .b32 %lane, %own, %at, %word<32>; .reg .pred %p;
.shared .align 128 .b8 tile[{page}]; .shared .align 8 .b8 gate[8];
mov.u32 %lane, %laneid; mov.u32 %at, %ctaid.x;
ld.param.u64 %in, [inputs]; mad.wide.u32 %in, %at, {page}, %in;
ld.param.u64 %out, [results]; mad.wide.u32 %out, %at, {page}, %out;
mad.wide.u32 %from, %lane, {step}, %in; mad.wide.u32 %to, %lane, {step}, %out;
mov.u32 %own, tile; mad.lo.u32 %own, %lane, {step}, %own;
{body}
}}
"""


@dataclasses.dataclass
class Case:
    spelling: str
    body: str
    operands: tuple = ()  # the type and the registers of each that is multiplied or added
    step: int = 4  # the bytes of a register

    def ptx(self, name):
        return KERNEL.format(name=name, body=self.body, page=PAGE, step=self.step)

    def inputs(self):
        """A page for each block. The raw stream of a bit generator is the same in every NumPy."""
        noise = np.random.PCG64(zlib.crc32(self.spelling.encode())).random_raw
        pages = noise(len(VALUES) * PAGE // 8).view("u1").reshape(-1, PAGE)
        for page, values in zip(pages, VALUES, strict=True):
            at = 0
            for index, (kind, registers) in enumerate(self.operands):
                size = registers * 32 * self.step
                numbers = _numbers(noise(size // BYTES[kind]), kind, values, is_sum=index == 2)
                page[at : at + size] = numbers.astype(f"<u{BYTES[kind]}").view("u1")
                at += size
        return pages


def _numbers(noise, kind, values, is_sum):
    """The bits of one number for each word of noise."""
    pick, sign = (noise >> 54).astype("i8"), noise >> 53 & 1
    if kind == "s32" and values == "special":  # near the ends, for .satfinite
        return 2**31 - 2**15 + noise % 2**16
    if kind not in FORMATS:
        return noise
    exponent_bits, fraction_bits = FORMATS[kind]
    bias, top = 2 ** (exponent_bits - 1) - 1, 2**exponent_bits - 1
    fraction = noise % 2**fraction_bits
    if values == "whole":  # 0, 2, 3, 4 and 6
        exponent = np.where(pick % 5, bias + 1 + pick % 2, 0)
        fraction = np.where(exponent, fraction >> fraction_bits - 1 << fraction_bits - 1, 0)
    elif values == "alike":
        exponent = bias - 2 + pick % 4
    elif values == "far apart":
        exponent = bias - 14 + pick % 21
    elif values == "tiny":  # so that results are about as small as they can be
        exponent = pick % 3 if is_sum or kind == "f16" else bias // 2 - 8 + pick % 8
    else:
        rare = np.select([pick < 8, pick < 48, pick < 300], [top, top - 1, 0], bias)
        exponent, fraction = rare, np.where(pick % 3, 0, fraction)
    return (sign << exponent_bits | exponent.astype("u8")) << fraction_bits | fraction


def _registers(first, count, step):
    return [f"%{'wide' if step == 8 else 'word'}{first + at}" for at in range(count)]


def _vector(registers):
    return "{" + ", ".join(registers) + "}"


def _load(registers, step=4):
    return "".join(
        f"ld.global.b{8 * step} {name}, [%from+{32 * step * at}];\n"
        for at, name in enumerate(registers)
    )


def _store(registers, step=4):
    return "".join(
        f"st.global.b{8 * step} [%to+{32 * step * at}], {name};\n"
        for at, name in enumerate(registers)
    )


def _shape(spelling):
    return tuple(map(int, re.search(r"m(\d+)n(\d+)k(\d+)", spelling).groups()))


def _types(spelling):
    return [part for part in spelling.split(".") if part in BYTES]


def _fragment_registers(spelling, operand, kind):
    m, n, k = _shape(spelling)
    elements = {"a": m * k, "b": k * n}.get(operand, m * n)
    if spelling.startswith("wmma") and kind == "f16" and operand in "ab":
        return 8  # with repeats
    if spelling.startswith("mma") and (m, n, k) == (8, 8, 4) and kind != "f64":
        elements *= 4  # each quarter of the warp has a product of its own
    return elements * BYTES[kind] // 32 // max(BYTES[kind], 4)


def _product(spelling):
    types = _types(spelling)
    d, a, b, c = types if len(types) == 4 else (types[0], "f16", "f16", types[1])
    step, first, groups, operands = max(BYTES[a], 4), 0, [], []
    for operand, kind in zip("abcd", (a, b, c, d), strict=True):
        count = _fragment_registers(spelling, operand, kind)
        groups.append(_registers(first, count, step))
        operands.append((kind, count))
        first += count
    *sources, result = groups
    body = _load([name for group in sources for name in group], step)
    body += f"{spelling} {', '.join(map(_vector, [result, *sources]))};\n"
    return Case(spelling, body + _store(result, step), tuple(operands[:3]), step)


def _fill_tile(step=4):
    size = 32 * step
    move = f"ld.global.b{8 * step} @, [%from+#]; st.shared.b{8 * step} [%own+#], @;\n"
    move = move.replace("@", _registers(0, 1, step)[0])
    return "".join(move.replace("#", str(at)) for at in range(0, PAGE, size)) + "bar.sync 0;\n"


def _empty_tile(step=4):
    move = f"ld.shared.b{8 * step} @, [%own+#]; st.global.b{8 * step} [%to+#], @;\n"
    move = move.replace("@", _registers(0, 1, step)[0])
    return "bar.sync 0;\n" + "".join(move.replace("#", str(at)) for at in range(0, PAGE, 32 * step))


def _fragment(text):
    """A load or a store, and after a space the elements by which its lines are padded, if any."""
    spelling, _, padding = text.partition(" ")
    operand, (kind,), (m, n, k) = spelling.split(".")[2], _types(spelling), _shape(spelling)
    rows, columns = {"a": (m, k), "b": (k, n)}.get(operand, (m, n))
    line = columns if ".row" in spelling else rows
    stride = f", {line + (-line % (16 // BYTES[kind])) + 16 // BYTES[kind]}" if padding else ""
    step, is_shared = max(BYTES[kind], 4), ".shared" in spelling
    registers = _registers(1, _fragment_registers(spelling, operand, kind), step)
    before = _fill_tile(step) if is_shared else ""
    if operand != "d":
        load = f"{spelling} {_vector(registers)}, [{'tile' if is_shared else '%in'}]{stride};\n"
        return Case(text, before + load + _store(registers, step), step=step)
    store = f"{spelling} [{'tile' if is_shared else '%out'}], {_vector(registers)}{stride};\n"
    after = _empty_tile(step) if is_shared else ""
    return Case(text, before + _load(registers, step) + store + after, step=step)


def _rows(spelling):
    """Lanes name scattered rows. Those that name none point far outside."""
    count = int(re.search(r"\.x(\d)", spelling)[1])
    registers = _registers(1, count, 4)
    body = _fill_tile() + "mov.u32 %word0, tile; mul.lo.u32 %at, %lane, 37; and.b32 %at, %at, 255;"
    body += f"mad.lo.u32 %at, %at, 16, %word0; setp.ge.u32 %p, %lane, {8 * count};"
    body += "@%p mov.u32 %at, 0x700000; cvt.u64.u32 %wide0, %at; cvta.shared.u64 %wide0, %wide0;"
    body += f"{spelling} {_vector(registers)}, [{'%at' if '.shared' in spelling else '%wide0'}];"
    return Case(spelling, body + _store(registers))


def _transposition(spelling):
    return Case(spelling, _load(["%word0"]) + f"{spelling} %word1, %word0;" + _store(["%word1"]))


def _copy(text):
    """Each lane copies 16 bytes or fewer. SIZE differs from lane to lane, and so does IGNORE."""
    size = int(re.search(r"\], (\d+)", text)[1])
    body = _fill_tile() + "mov.u32 %at, tile; mad.lo.u32 %at, %lane, 32, %at;"
    body += f"mad.wide.u32 %wide0, %lane, 48, %in; rem.u32 %word1, %lane, {size + 1};"
    body += "setp.eq.u32 %p, %word1, 2; createpolicy.fractional.L2::evict_first.b64 %wide1, 1.0;"
    names = {"TO": "%at+16", "FROM": "%wide0+64", "SIZE": "%word1", "IGNORE": "%p"}
    names["POLICY"] = "%wide1"
    return Case(text, body + re.sub("[A-Z]{2,}", lambda m: names[m[0]], text) + ";" + _empty_tile())


def _barrier(text):
    """Steps on one barrier. After each, a lane notes its last COUNT and whether it is DONE."""
    names = {"STATE": "%wide1", "DONE": "%p", "COUNT": "%word1"}
    names["GATE"] = "gate" if ".shared" in text else "%wide0"
    body = "mov.u64 %wide0, gate; cvta.shared.u64 %wide0, %wide0; mov.u32 %word1, 0;"
    body += ".reg .pred %first; setp.eq.u32 %first, %lane, 0; setp.ne.u32 %p, 0, 0;"
    for at, step in enumerate(text.split("; ")):
        body += re.sub("[A-Z]{2,}", lambda m: names[m[0]], step.replace("@", "@%first ")) + ";"
        body += "selp.u32 %word0, 0x10000, 0, %p;"
        body += f"or.b32 %word0, %word0, %word1; st.global.u32 [%to+{128 * at}], %word0;"
        body += "bar.sync 0;\n"
    return Case(text, body)


LAYOUTS = "<row,col>.<row,col>"
SHAPES = "<m16n16k16,m32n8k16,m8n32k16>"
MMA, WMMA = "mma.sync.aligned", "wmma.mma.sync.aligned"
LOAD, STORE = (
    "wmma.load.<a,b>.sync.aligned.<row,col>",
    "wmma.<load.c,store.d>.sync.aligned.<row,col>",
)
PLACES = "<.global.# padded,.shared.# padded,.#>"
WAIT = "cp.async.wait_all"
TEST = "mbarrier.test_wait# DONE~ [GATE]~ STATE"
PARITY = "mbarrier.test_wait.parity# DONE~ [GATE]~"


def _with_places(start, kinds):
    return [start + PLACES.replace("#", kind) for kind in kinds.split()]


def _in_each_space(*steps):
    text = "; ".join(steps).replace(",", "~")
    return [text.replace("#", f"{space}.b64") for space in ("", ".shared", ".shared::cta")]


# The maker of each family's cases, and its spellings as `opcode_cases.expand` reads them.
FAMILIES = {
    "mma": (
        _product,
        [
            f"{MMA}.m8n8k4.{LAYOUTS}.<f16.f16.f16.f16,f32.f16.f16.f16,f32.f16.f16.f32>",
            f"{MMA}.<m16n8k8,m16n8k16>.row.col.<f16.f16.f16.f16,f32.f16.f16.f32,f32.bf16.bf16.f32>",
            f"{MMA}.<m16n8k4,m16n8k8>.row.col.f32.tf32.tf32.f32",
            f"{MMA}.m8n8k4.row.col<,.rn,.rz,.rm,.rp>.f64.f64.f64.f64",
            f"{MMA}.<m8n8k16,m16n8k16,m16n8k32>.row.col<,.satfinite>.s32.<s8,u8>.<s8,u8>.s32",
        ],
    ),
    "wmma.mma": (
        _product,
        [
            f"{WMMA}.{LAYOUTS}.{SHAPES}.<f16,f32>.<f16,f32>",
            f"{WMMA}.{LAYOUTS}.{SHAPES}.f32.bf16.bf16.f32",
            f"{WMMA}.{LAYOUTS}.{SHAPES}.s32.<s8.s8,u8.u8>.s32<,.satfinite>",
            f"{WMMA}.{LAYOUTS}.m16n16k8.f32.tf32.tf32.f32",
            f"{WMMA}.{LAYOUTS}.m8n8k4<,.rn,.rz,.rm,.rp>.f64.f64.f64.f64",
        ],
    ),
    "wmma.load": (
        _fragment,
        [
            *_with_places(f"{LOAD}.{SHAPES}", "f16 bf16 s8 u8"),
            *_with_places(f"{LOAD}.m16n16k8", "tf32"),
            *_with_places(f"{LOAD}.m8n8k4", "f64"),
            *_with_places(f"{STORE}.{SHAPES}", "f16 f32 s32"),
            *_with_places(f"{STORE}.m16n16k8", "f32"),
            *_with_places(f"{STORE}.m8n8k4", "f64"),
        ],
    ),
    "ldmatrix": (
        _rows,
        ["ldmatrix.sync.aligned.m8n8.<x1,x2,x4><,.trans><,.shared,.shared::cta>.b16"],
    ),
    "movmatrix": (_transposition, ["movmatrix.sync.aligned.m8n8.trans.b16"]),
    "cp.async": (
        _copy,
        [
            f"cp.async.ca.<shared,shared::cta>.global [TO]~ [FROM]~ <4,8,16>; {WAIT}",
            f"cp.async.ca.shared.global [TO]~ [FROM]~ <4,8,16>~ <0,3,4,SIZE,IGNORE>; {WAIT}",
            "cp.async.cg.shared.global<,.L2::64B,.L2::128B,.L2::256B> [TO]~ [FROM]~ 16<,~ SIZE>"
            "; cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1",
            "cp.async.<ca,cg>.shared.global.L2::cache_hint [TO]~ [FROM]~ 16<,~ SIZE,~ IGNORE>"
            f"~ POLICY; {WAIT}",
        ],
    ),
    "mbarrier": (
        _barrier,
        [
            *_in_each_space(
                "@mbarrier.init# [GATE], 64",
                *["mbarrier.arrive# STATE, [GATE]", TEST, f"{PARITY} 0", f"{PARITY} 1"] * 5,
                "@mbarrier.inval# [GATE]",
            ),
            *_in_each_space(
                "@mbarrier.init# [GATE], 96",
                "mbarrier.arrive_drop# STATE, [GATE]",
                *["mbarrier.arrive# _, [GATE]", f"{PARITY} 0"] * 6,
            ),
            *_in_each_space(
                "@mbarrier.init# [GATE], 44",
                "@mbarrier.arrive.noComplete# STATE, [GATE], 5",
                "@mbarrier.pending_count.b64 COUNT, STATE",
                "@mbarrier.arrive_drop.noComplete# STATE, [GATE], 7",
                "@mbarrier.pending_count.b64 COUNT, STATE",
                "mbarrier.arrive.release.cta# STATE, [GATE]",
                "mbarrier.test_wait.acquire.cta# DONE, [GATE], STATE",
                "@mbarrier.arrive.noComplete# STATE, [GATE], 1",
                "@mbarrier.pending_count.b64 COUNT, STATE",
            ),
            *_in_each_space(
                "@mbarrier.init# [GATE], 64",
                "cp.async.mbarrier.arrive# [GATE]",
                "mbarrier.arrive# STATE, [GATE]",
                TEST,
                "cp.async.mbarrier.arrive.noinc# [GATE]",
                "nanosleep.u32 100000",
                TEST,
            ),
        ],
    ),
}


def cases(family):
    make, patterns = FAMILIES[family]
    return [make(spelling) for pattern in patterns for spelling in expand(pattern)]


def module_text(chosen):
    return HEADER + "".join(case.ptx(f"case_{at}") for at, case in enumerate(chosen))


def run(device, chosen):
    """The pages that each case writes."""
    module = device.load_ptx(module_text(chosen))
    found = []
    for at, case in enumerate(chosen):
        with (
            device.array(case.inputs()) as inputs,
            device.zeros((len(VALUES), PAGE), "uint8") as results,
        ):
            module[f"case_{at}"][len(VALUES), 32](inputs, results)
            found.append(results.to_numpy())
    return found
