"""Kernels that store at indexes made by random arithmetic, under random branches and loops.

Each of the TARGETS has one store, to `pN[index + shiftN]`. Every loop is short.
"""

import random

TARGETS = 6
TYPES = ["int"] * 5 + ["unsigned", "unsigned", "long long", "size_t", "short", "unsigned char"]
NUMBERS = [1, 1, 2, 2, 3, 4, 5, 7, 8, 12, 15, 16, 31, 32, 33, 100, 255, -1, -3, -8]
EDGES = ["0x7fffffff", "0x80000000u", "0xffffff00u", "0x10000", "0x100000000ll"]
GIVEN = ["threadIdx.x", "(int)threadIdx.x", "(int)threadIdx.y", "(int)blockIdx.x", "blockDim.x"]
GIVEN += ["gridDim.x", "i", "i", "n", "n", "m", "data[i & 7]", "(signed char)data[i & 7]"]
FORMS = ["({a} + {b})", "({a} - {b})", "({a} + {k})", "({a} * {k})"] * 3 + [
    "({a} * {b})",
    "({a} / {k})",
    "({a} % {k})",
    "({a} / n)",
    "({a} % n)",
    "({a} / (({b} & 7) + 1))",
    "({a} % (({b} & 7) + 1))",
    "({a} << {s})",
    "({a} >> {s})",
    "({a} << ({b} & 3))",
    "({a} >> ({b} & 3))",
    "({a} & {k})",
    "({a} | {k})",
    "({a} ^ {k})",
    "({a} & {b})",
    "({a} | {b})",
    "({a} ^ {b})",
    "(~{a})",
    "(-{a})",
    "min(({t}){a} + 0, ({t}){b} + 0)",
    "max(({t}){a} + 0, ({t}){b} + 0)",
    "(({t}){a})",
    "({c} ? {a} : {b})",
    "(({a} + {e}) / 0x10000000)",
    "((int)({a} + {e}) >> 28)",
    "((unsigned)({a} * {e}) >> 27)",
    "__umulhi({a}, 0x55555556)",
    "extract({a}, {s}, 3)",
    "insert({a}, {b}, {s}, 2)",
]
LOOPS = [
    "for ({t} {v} = {a} & 7; {v} < ({b} & 15); {v} += {s})",
    "for (int {v} = threadIdx.x; {v} < n; {v} += blockDim.x)",
    "for (int {v} = i; {v} < 4 * n; {v} += blockDim.x * gridDim.x)",
    "for ({t} {v} = 0; {v} <= n; {v} += {s})",
    "for (int {v} = n; {v} >= m; {v} -= {s})",
    "for ({t} {v} = {a} & 7; {v} != 0; {v}--)",
    "for (int {v} = -{s}; {v} < min((int){a}, 9); {v}++)",
    "for ({t} {v} = blockDim.x; {v} > 0; {v} /= 2)",
    "for ({t} {v} = 1; {v} < n; {v} *= 2)",
    "for (unsigned char {v} = 250; {v} != {s}; {v}++)",
    "for (unsigned {v} = {s}; {v} < 9; {v}--)",
]
HEAD = """
#pragma nv_diag_suppress 68, 177, 186, 514, 550
__device__ unsigned extract(unsigned a, int at, int bits) {
    asm("bfe.u32 %0, %0, %1, %2;" : "+r"(a) : "r"(at), "r"(bits));
    return a;
}
__device__ unsigned insert(unsigned a, unsigned b, int at, int bits) {
    asm("bfi.b32 %0, %1, %0, %2, %3;" : "+r"(b) : "r"(a), "r"(at), "r"(bits));
    return b;
}
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.variables, self.counters, self.stores = [], [], 0

    def fill(self, form, depth, **given):
        choose = self.random.choice
        parts = {"k": choose(NUMBERS), "s": self.random.randint(1, 5), "t": choose(TYPES)}
        parts |= {name: self.number(depth) for name in "ab"} | {"e": choose(EDGES)}
        return form.format(c=self.condition(depth) if "{c}" in form else "", **parts, **given)

    def number(self, depth):
        if depth <= 0 or self.random.random() < 0.25:
            return self.random.choice(GIVEN + 4 * self.variables + 12 * self.counters)
        return self.fill(self.random.choice(FORMS), depth - 1)

    def condition(self, depth):
        operator = self.random.choice(["<", "<", "<=", ">", ">=", "==", "!="])
        forms = ["{a} OP {b}", "{a} OP {k}", "(unsigned){a} OP {s}", "(int){a} >= 0", "{a} OP n"]
        forms += ["({c}) && {a} OP {b}", "({c}) || {a} OP {k}"] * (depth > 0)
        return self.fill(self.random.choice(forms).replace("OP", operator), depth - 1)

    def store(self):
        self.stores += 1
        number = self.stores - 1
        return f"p{number}[(long long){self.number(2)} + shift{number}] = 1;"

    def loop(self, depth):
        counter = f"k{len(self.counters)}"
        head = self.fill(self.random.choice(LOOPS), 1, v=counter)
        self.counters.append(counter)
        body = self.block(depth - 1)
        self.counters.pop()
        return self.random.choice(["", "\n#pragma unroll 1\n"]) + head + body

    def statement(self, depth):
        kind = self.random.choice("ssaaj" + "iill" * (depth > 0))
        if kind == "s" and self.stores < TARGETS:
            return self.store()
        if kind == "i":
            otherwise = f" else {self.block(depth - 1)}" if self.random.random() < 0.3 else ""
            return f"if ({self.condition(2)}) {self.block(depth - 1)}{otherwise}"
        if kind == "l":
            return self.loop(depth)
        if kind == "j" and self.counters:
            return f"if ({self.condition(1)}) {self.random.choice(['break', 'continue'])};"
        form = self.random.choice(["{v} = {a};", "{v} += {k};", "{v} += {a};"])
        return self.fill(form, 2, v=self.random.choice(self.variables))

    def block(self, depth):
        lines = [self.statement(depth) for _ in range(self.random.randint(1, 3))]
        return "{\n" + "\n".join(lines) + "\n}"

    def kernel(self):
        lines = ["int i = blockIdx.x * blockDim.x + threadIdx.x;"]
        for name in "uvw":
            lines.append(self.fill("{t} {v} = {a};", 2, v=name))
            self.variables.append(name)
        while self.stores < TARGETS:
            lines.append(self.statement(2))
        targets = "".join(f", char *p{number}, int shift{number}" for number in range(TARGETS))
        body = "\n".join(lines)
        return f"{HEAD}__global__ void k(const int *data, int n, int m{targets}) {{\n{body}\n}}\n"


def source(seed):
    return Writer(seed).kernel()


def launch(seed):
    """A grid, a block, the data, and `n` and `m`."""
    pick = random.Random(f"launch {seed}")
    block = pick.choice([1, 5, 16, 32, 48]), pick.choice([1, 1, 3])
    data = [pick.choice([*NUMBERS, 0, 200, -200]) for _ in range(8)]
    return pick.randint(1, 4), block, data, pick.choice([1, 3, 8, 13, 32]), pick.randint(-4, 6)
