#!/bin/bash
# thread_sanitized.sh PYTHON [pytest arguments]: builds a copy of the package under ThreadSanitizer,
# and runs tests/threads against it. Any report fails the run, from whichever process.
set -euo pipefail
python=$(realpath --no-symlinks "$(command -v "$1")")
shift
root=$(realpath "$(dirname "$0")/../..")
out=$root/build/thread_sanitized
rm -rf "$out"
mkdir -p "$out/reports"
cd "$root"

CFLAGS="-fsanitize=thread -O1" LDFLAGS="-fsanitize=thread" \
    "$python" setup.py egg_info --egg-base "$out" build --build-lib "$out/package" >"$out/build.log" 2>&1 || { cat "$out/build.log" && exit 1; }

# A kernel's own loads and stores may race: a twin's do so by design, on its shadows and flags. Two
# atomics, and all of the executor's state, are still held to the rules.
echo "race:run_access" >"$out/suppressions"
export TSAN_OPTIONS="log_path=$out/reports/tsan:suppressions=$out/suppressions:exitcode=0"
export PYTHONPATH=$out/package PYTHONSAFEPATH=1 OPENBLAS_NUM_THREADS=1

# Up to GCC 13 it cannot cope with all the addresses that a newer Linux picks at random.
fixed=(setarch --addr-no-randomize)
"${fixed[@]}" true 2>/dev/null || fixed=()
status=0
"${fixed[@]}" env LD_PRELOAD="$(gcc -print-file-name=libtsan.so)" \
    "$python" -m pytest tests/threads -m "not unsanitized" "$@" || status=$?

if grep -rh '' "$out/reports"; then
    echo "ThreadSanitizer reported the above." >&2
    exit 1
fi
exit $status
