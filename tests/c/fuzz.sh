#!/bin/bash
# fuzz.sh parser|rewrite|executor [SECONDS]: builds a libFuzzer target under ASan and UBSan, and runs
# it from the project's own kernels. Needs clang with its runtime (libclang-rt-dev), and nvcc.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=$1
python=${PYTHON:-.venv/bin/python} # one that has pycumem built, as after `make test`
out=build/fuzz/$target
mkdir -p "$out/corpus"

case $target in
parser) sources=(csrc/code/{program,ctype,source,group_scratch}.c) ;;
rewrite)
    sources=(csrc/{reach,rewrite}/*.c)
    "$python" tests/executor/unusual_ptx.py "$out/corpus"
    "$python" -m tests.checker.checking "$out/corpus"
    ;;
executor) sources=(csrc/cpu/*.c) && "$python" tests/executor/unusual_ptx.py "$out/corpus" ;;
*) echo "there is no target $target" >&2 && exit 2 ;;
esac
stubs=$(grep -oP '^ENTRY .*\K__pycumem_\w+' cukernels/checker/runtime.cu | sed 's/.*/.visible .func &() { ret; }/' | xargs)
clang -DRUNTIME_FUNCTIONS="\"$stubs\"" -std=c11 -D_GNU_SOURCE -Icsrc -g -O1 -fno-strict-aliasing -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all "tests/c/fuzz_$target.c" csrc/{base,ptx}/*.c "${sources[@]}" \
    -lm -o "$out/fuzzer"

for source in cukernels/*.cu tests/bench/kernels/{sweeps,products,blocks,irregular,tensor}.cu; do
    for flag in -lineinfo -G; do
        seed=$out/corpus/$(basename "$source" .cu)$flag
        nvcc -arch=compute_80 -ptx $flag "$source" -o "$seed"
        { printf '\0' && cat "$source" && printf '\0%s' '%d %-8.3f %s %#llx %*c'; } >>"$seed"
    done
done
"$out/fuzzer" -max_total_time="${2:-1200}" -timeout=10 -max_len=16384 -artifact_prefix="$out/" "$out/corpus"
