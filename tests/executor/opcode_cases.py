"""Turns each spelling of `opcode_table` into a kernel, with one thread for each set of inputs."""

import itertools
import re

import numpy as np
from edge_values import HARD, SMALL, inputs, width
from opcode_table import FAMILIES, TARGETS

TYPE = r"pred|b?f16x2|bf16|[busf](?:8|16|32|64)"
OPERAND = re.compile(rf"(=|\[)?(?<![\w%])({TYPE}|{'|'.join(SMALL | HARD)}|[TSW])\b\]?")
HEADER = ".version 8.3\n.target {}\n.address_size 64\n"
ALL_LANES = 2**32 - 1

# Each value takes eight bytes. A result is 0 in lanes that are not among `lanes`.
KERNEL = """\
.visible .entry {name}(.param .u64 inputs, .param .u64 results, .param .u32 lanes) {{
.reg .b64 %in, %out, %cell, %long; .reg .b32 %word, %mask; .reg .pred %chosen, %held;
.shared .align 8 .b8 cells[256];
mov.u32 %word, %ctaid.x; mov.u32 %mask, %tid.x; mad.lo.u32 %word, %word, 32, %mask;
ld.param.u64 %in, [inputs]; mad.wide.u32 %in, %word, 8, %in;
ld.param.u64 %out, [results]; mad.wide.u32 %out, %word, 8, %out;
mov.u64 %cell, cells; mad.wide.u32 %cell, %mask, 8, %cell;
ld.param.u32 %word, [lanes]; shr.u32 %word, %word, %mask; and.b32 %word, %word, 1;
setp.ne.u32 %chosen, %word, 0;
{body}
}}
"""


def expand(pattern):
    parts = re.split(r"<(.*?)>", pattern)
    choices = [part.split(",") if at % 2 else [part] for at, part in enumerate(parts)]
    return ["".join(chosen).replace("~", ",") for chosen in itertools.product(*choices)]


def _resolve(kind, opcode):
    types = [modifier for modifier in opcode.split(".") if re.fullmatch(TYPE, modifier)]
    if kind == "W":
        return f"{types[0][0]}{2 * width(types[0])}"
    return types["TS".index(kind)] if kind in ("T", "S") else kind


def _register_type(kind):
    return "pred" if kind == "pred" else f"b{max(width(kind), 16)}"


class Case:
    """One spelling. `sources` and `results` are the kinds of its inputs and outputs."""

    def __init__(self, spelling, target):
        self.spelling, self.target = spelling, target
        self.sources, self.results = [], []
        self._before, self._after = [], []
        self._instructions = [self._instruction(text) for text in spelling.split("; ")]
        self.inputs = inputs(tuple(self.sources))

    def _instruction(self, text):
        opcode, operands = text.split(" ", 1)

        def operand(match):
            role = {None: self._source, "=": self._result, "[": self._cell}[match[1]]
            return role(_resolve(match[2], opcode), opcode)

        return f"@%chosen {opcode} {OPERAND.sub(operand, operands)};"

    def _next_source(self, kind):
        self.sources.append(kind)
        return f"[%in+{len(self.sources) - 1}*ROW]"

    def _next_result(self, kind):
        self.results.append(kind)
        return f"[%out+{len(self.results) - 1}*ROW]"

    def _source(self, kind, _opcode):
        name, declared, cell = (
            f"%s{len(self.sources)}",
            _register_type(kind),
            self._next_source(kind),
        )
        self._before.append(f".reg .{declared} {name};")
        if kind == "pred":
            self._before.append(f"ld.b32 %word, {cell}; setp.ne.b32 {name}, %word, 0;")
        else:
            self._before.append(f"ld.{declared} {name}, {cell};")
        return name

    def _result(self, kind, _opcode):
        name, declared, cell = (
            f"%r{len(self.results)}",
            _register_type(kind),
            self._next_result(kind),
        )
        self._before.append(f".reg .{declared} {name}; mov.{declared} {name}, 0;")
        if kind == "pred":
            self._after.append(f"selp.b32 %word, 1, 0, {name}; st.b32 {cell}, %word;")
        else:
            self._after.append(f"st.{declared} {cell}, {name};")
        return name

    def _cell(self, kind, opcode):
        source, result = self._next_source(kind), self._next_result(kind)
        self._before.append(f"ld.b64 %long, {source};")
        if ".shared" not in opcode:
            self._before.append(f"@%chosen st.b64 {result}, %long;")
            return result
        self._before.append("st.shared.b64 [%cell], %long;")
        self._after.append(f"ld.shared.b64 %long, [%cell]; @%chosen st.b64 {result}, %long;")
        return "[%cell]"

    def ptx(self, name):
        body = "\n".join(self._before + self._instructions + self._after)
        body = re.sub(r"(\d)\*ROW", lambda m: str(int(m[1]) * 8 * self.shape[1]), body)
        return KERNEL.format(name=name, body=body)

    @property
    def shape(self):
        return len(self.results), self.inputs.shape[1]


def cases(family):
    target = TARGETS.get(family, "sm_75")
    return [Case(spelling, target) for pattern in FAMILIES[family] for spelling in expand(pattern)]


def module_text(chosen):
    header = HEADER.format(max(case.target for case in chosen))
    return header + "".join(case.ptx(f"case_{at}") for at, case in enumerate(chosen))


def run(device, chosen, lanes=ALL_LANES):
    """The results of each case, with a row for each."""
    module = device.load_ptx(module_text(chosen))
    found = []
    for at, case in enumerate(chosen):
        with (
            device.array(np.append(case.inputs, np.uint64(0))) as sources,
            device.zeros(case.shape, "uint64") as results,
        ):
            module[f"case_{at}"][case.shape[1] // 32, 32](sources, results, lanes)
            found.append(results.to_numpy())
    return found
