"""C++ that defines a library's functions, and hands each call to the stand-in.

NVIDIA's names and types are regular enough to say what a function does, and what each argument is
for. The words for that are those of library_call.h. Where the rules are in doubt, they choose what
can raise no false alarm.
"""

from __future__ import annotations

import re

from pycumem.run.prototypes import Header, Parameter, Prototype

MODES = r"(Math|Pointer|Atomics)Mode$|SmCountTarget$|Mat(Type|IndexBase|FillMode|DiagType)$"
# By the function's name. The first that matches counts.
KINDS = {
    r"IdentityPermutation|Op_createPlan|cudnnSet(Tensor$|Dropout)|^npp[is]Set_": "COMPUTES",
    r"^cu(blas|sparse|rand|fft|solver)GetVersion$": "SIZES",
    r"Get(Status|Error)(Name|String)|Version|GetProperty$|Vectors(32|64)|Scramble": "DESCRIBES",
    r"GeneratorHost$": "CREATES_ON_HOST",
    r"Create|_create|^cufftPlan": "CREATES",
    r"Destroy|_destroy|Shutdown": "DESTROYS",
    rf"Set({MODES})": "SETS_MODE",
    rf"Get({MODES})": "GETS_MODE",
    r"(?i:buffer(_|host)?size|(work|reserve)spacesize)|^cufft.*(GetSize|Estimate|MakePlan)"
    r"|GetHeuristic|(?<!npp)GetStream$|^cublasGetError$": "SIZES",
    r"^npp[is](?!.*Get)": "COMPUTES",
    r"Set(?!up)|Logger|Init$|Init_internal$|Backend(Initial|Final)ize|ableFallback|ResetPlan"
    r"|RequestResidual|Derive|DeviceSelect": "SETS_UP",
    r"Get|AlgoCheck|Query": "ASKS",
    r"": "COMPUTES",
}
# Calls that compute, and bring sizes or verdicts back to the host as they go.
COMPUTES_AND_WAITS = (
    r"cusolver|cusparse(?!(SpMV|SpMM|SDDMM|Axpby|Gather|Scatter)$)|cublasXt|cudnnFind"
    r"|curand.*(Seeds|Poisson)|nvjpeg|npp.*(Label|Watershed|Flood|Contour|Hough|Canny|Distance)"
)
# Others that wait: to free an object's device memory, or to fetch a solver's figures.
WAITS = (
    r"cu(blas(Lt|Xt)?|sparse|solver..|fft|dnn)Destroy$|nvjpeg.*Destroy|cublasShutdown|curandDestroy"
    r"|.*(Destroy\w+Info$|_destroy)|cusolver.*Get(Residual|Sweeps|\w*Niters)"
)
SCRATCH = r"(?i).*(work|buffer|scratch|reserve|info|pivot|ipiv).*"
# Pointers that are sure to be written if they are not const. Other libraries leave const out.
OUTPUTS = r"cublas\w+ \w+|curand\w+ \w+|cufft\w+ (odata|output)|cudnn\w+ (y|dx)"
BY_HOST = r"alpha.*|beta.*|[cs]|param|algo|\w+_array|group_size"


def plain_name(symbol: str) -> str:
    """As the program spells it, where a macro has added a version."""
    return re.sub(r"_v[2-4](?=_64$|$|_pt)|_pt(ds|sz)$", "", symbol)


def kind_of(symbol: str) -> str:
    return next(kind for pattern, kind in KINDS.items() if re.search(pattern, plain_name(symbol)))


def may_wait(symbol: str) -> bool:
    pattern = COMPUTES_AND_WAITS if kind_of(symbol) == "COMPUTES" else WAITS
    return bool(re.match(pattern, plain_name(symbol)))


def role_of(symbol: str, parameter: Parameter, header: Header) -> str:
    kind, name = kind_of(symbol), parameter.name
    if parameter.base in ("cudaStream_t", "NppStreamContext"):
        return "STREAM_PLACE" if parameter.stars else "STREAM"
    if parameter.base in header.pointer_types or parameter.base == "cufftHandle":
        if parameter.stars:
            return "NEW_OBJECT" if kind.startswith("CREATES") else "PLAIN"
        return "CONST_OBJECT" if "Const" in parameter.base else "OBJECT"
    if not parameter.stars:
        return _role_of_number(name)
    if "Allocator" in parameter.base:
        return "ALLOCATOR"
    if kind == "COMPUTES" and parameter.base in header.structs_with_pointers:
        return "PLAIN" if parameter.is_const and symbol.startswith("nvjpeg") else "TABLE"
    if kind == "COMPUTES":
        return _role_of_data(symbol, parameter)
    if kind == "SIZES":
        return _role_of_answer(parameter)
    return _role_of_kept(symbol, parameter)


def _role_of_number(name: str) -> str:
    if re.fullmatch(r"batch(Count|Size)|nBatchSize|elementCount", name):
        return "COUNT"
    return {"sizeInBytes": "BYTES", "attr": "ATTRIBUTE", "attributeName": "ATTRIBUTE"}.get(
        name, "PLAIN"
    )


def _role_of_data(symbol: str, parameter: Parameter) -> str:
    if parameter.is_const:  # a factor or a list of sizes may be read at once, by the host
        return "PLAIN" if re.fullmatch(BY_HOST, parameter.name) else "INPUT"
    if parameter.stars > 1:
        return "TABLE"
    if parameter.name == "result":
        return "RESULT"
    if re.fullmatch(SCRATCH, parameter.name):
        return "SCRATCH"
    return "OUTPUT" if re.fullmatch(OUTPUTS, f"{symbol} {parameter.name}") else "UPDATE"


def _role_of_answer(parameter: Parameter) -> str:
    if parameter.is_const:
        return "PLAIN"
    if parameter.name == "version":
        return "VERSION"
    if parameter.name == "heuristicResultsArray":
        return "ALGORITHMS"
    is_size = parameter.base == "size_t" or re.search(r"(?i)size|lwork|count", parameter.name)
    return "ANSWER" if is_size else "PLAIN"


def _role_of_kept(symbol: str, parameter: Parameter) -> str:
    if symbol.endswith("SetAttribute") and parameter.base == "void":
        return "TABLE"
    if re.search(r"Dn(Vec|Mat)", symbol) and parameter.name == "values":
        return "INPUT" if parameter.is_const else "OUTPUT"
    return "PLAIN" if parameter.is_const else "SCRATCH"


def _head(prototype: Prototype) -> str:
    listed = ", ".join(p.declaration for p in prototype.parameters)
    return f"{prototype.result} {prototype.symbol}({listed})"


def wrapper(prototype: Prototype, library: str, failure: str, header: Header) -> str:
    """`library` names a Library. `failure` is the status of a call that the device cannot take."""
    symbol, parameters = prototype.symbol, prototype.parameters
    described = "".join(
        f'pycumem::argument("{p.name}", ARGUMENT_{role_of(symbol, p, header)}, {p.name}),\n'
        for p in parameters
    )
    names = ", ".join(p.name for p in parameters)
    types = ", ".join(f"decltype({p.name})" for p in parameters)
    result = prototype.result
    keep = "" if result == "void" else "result_ = "
    failed = failure if re.search(r"(Status|Result)(_t)?$", result) else "{}"
    return f"""{_head(prototype)} {{
    {"int" if result == "void" else result} result_{{}};
    auto place_ = &result_;
    LibraryArgument arguments_[] = {{\n{described}pycumem::argument("", ARGUMENT_PLAIN, place_)}};
    if (!pycumem::forward(
            {{&{library}, "{plain_name(symbol)}", "{symbol}", FUNCTION_{kind_of(symbol)},
             {str(may_wait(symbol)).lower()}, arguments_, {len(parameters)}}},
            [&](void *own_) {{ {keep}(({result} (*)({types}))own_)({names}); }}))
        result_ = {failed};
    return ({result})result_;
}}"""


def replacement(prototype: Prototype, own: str) -> str:
    """Calls the stand-in's function `own`, which takes each argument as a word of 64 bits."""
    words = ", ".join(f"(long){p.name}" for p in prototype.parameters)
    types = ", ".join("long" for _ in prototype.parameters)
    return (
        f"int {own}({types});\n{_head(prototype)} {{ return ({prototype.result}){own}({words}); }}"
    )


def npp_allocator(prototype: Prototype) -> str:
    """As nppiMalloc_8u_C3(width, height, &step) or nppsMalloc_32f(length)."""
    channels = re.search(r"C(\d)$", prototype.symbol)
    width, *rest = (p.name for p in prototype.parameters)
    row = f"(long){width} * {channels[1] if channels else 1} * sizeof *({prototype.result})0"
    call = f'pycumem_npp_allocate("{prototype.symbol}", {row}, {", ".join(rest) or "1, 0"})'
    return f"{_head(prototype)} {{ return ({prototype.result}){call}; }}"


def refusal(symbol: str, what: str) -> str:
    return f'int {symbol}() {{ return pycumem_refuse("{plain_name(symbol)}", "{what}"); }}'


def nothing(symbol: str) -> str:
    return f"long {symbol}() {{ return 0; }}"
