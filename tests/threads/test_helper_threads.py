"""What the threads of a launch must not break: timeouts, signals, forks and whole programs."""

import os
import re
import signal
import subprocess
import threading
import time

import pytest

import pycumem as cm
from child import SANITIZED, output_of, run_python
from pycumem.run import run_source

# Helpers are called in after a certain work, which takes long under a sanitizer on a busy machine.
TIMEOUT = 4 if SANITIZED or "libtsan" in os.environ.get("LD_PRELOAD", "") else 0.5

# Block `first` and those above it never end.
ENDLESS = """
__global__ void endless(unsigned *out, int first, int rounds) {
    unsigned x = threadIdx.x;
    for (long i = 0; i < (blockIdx.x < first ? rounds : 1L << 60); i++) x = x * x + i;
    out[blockIdx.x] = __shfl_sync(~0u, x, 0);
    if (!threadIdx.x && first == 1) printf("%d ", blockIdx.x);
}"""
PRELUDE = f"""
import os
dev = cm.Device("cpu", check=False, threads=3)
out, kernel = dev.zeros(64, "uint32"), dev.compile({ENDLESS!r}).endless
def launch(_=None):
    for _ in range(20):
        kernel[64, 32](out, 64, 4000)
        if dev._threads_used > 1:
            break
    return dev._threads_used > 1, out.to_numpy().tolist()
"""


def thread_ids():
    return set(os.listdir("/proc/self/task"))


@pytest.fixture(params=[False, True], ids=["unchecked", "checked"])
def opened(request):
    with cm.Device("cpu", check=request.param, races="off", threads=4, timeout=TIMEOUT) as dev:
        yield dev, dev.zeros(64, "uint32"), dev.compile(ENDLESS).endless


@pytest.mark.parametrize("first", [0, 63], ids=["all blocks", "the last block"])
def test_a_timeout_stops_every_thread_and_names_the_line(opened, first):
    dev, out, kernel = opened
    with pytest.raises(cm.TimeLimitError, match=r"endless: .*timeout.*<source>:4"):
        kernel[64, 32](out, first, 500)
    assert first or dev._threads_used == 4
    spent = time.process_time()
    time.sleep(0.05)
    assert time.process_time() - spent < 0.04
    kernel[64, 32](out, 64, 10)
    assert out.to_numpy().all()


def test_ctrl_c_stops_every_thread_and_only_the_launching_one_takes_signals(request):
    masks = []
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))

    def interrupt():
        while len(helpers := thread_ids() - before - {str(threading.get_native_id())}) < 2:
            time.sleep(0.01)
        time.sleep(0.2)
        for helper in helpers:
            with open(f"/proc/self/task/{helper}/status") as status:
                masks.append(int(re.search(r"SigBlk:\s*(\w+)", status.read())[1], 16))
        os.kill(os.getpid(), signal.SIGINT)

    with cm.Device("cpu", check=False, threads=3, timeout=30) as dev:
        out, kernel = dev.zeros(64, "uint32"), dev.compile(ENDLESS).endless
        before = thread_ids()
        threading.Thread(target=interrupt, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            kernel[64, 32](out, 0, 0)
        assert dev._threads_used == 3
        kernel[64, 32](out, 64, 10)
    assert masks
    assert all(mask >> signal.SIGINT - 1 & 1 for mask in masks)


def test_a_timeout_stops_a_block_that_waits_for_its_turn_to_print(capsys):
    source = ENDLESS.replace("blockIdx.x < first", "blockIdx.x != first")
    with cm.Device("cpu", check=False, threads=3, timeout=TIMEOUT) as dev:
        with pytest.raises(cm.TimeLimitError):
            dev.compile(source).endless[64, 32](dev.zeros(64, "uint32"), 1, 5000)
        assert dev._threads_used > 1
    assert capsys.readouterr().out == "0 "


def test_a_forked_child_launches_on_threads_of_its_own():
    code = """
import multiprocessing
before = launch()
if not (child := os.fork()):
    os._exit(launch() != before)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(before[0], os.waitpid(child, 0)[1], pool.map(launch, range(2)) == [before] * 2)
"""
    # NVRTC starts any driver that it finds, and Python 3.12 warns of that one's thread at a fork.
    quiet = {"OPENBLAS_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore:This process"}
    assert output_of(PRELUDE + code, **quiet) == "True 0 True\n"


@pytest.mark.unsanitized
def test_a_launch_does_without_threads_that_cannot_be_started(tmp_path):
    source, library = tmp_path / "refuse.c", tmp_path / "refuse.so"
    source.write_text("int pthread_create(void) { return 11; }")
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", library], check=True)
    code = (
        PRELUDE.replace("range(20)", "range(1)") + "used, data = launch(); print(used, all(data))"
    )
    assert output_of(code, LD_PRELOAD=str(library), OPENBLAS_NUM_THREADS="1") == "False True\n"


@pytest.mark.parametrize(
    ("value", "error"),
    [(0, cm.UsageError), (-1, cm.UsageError), (2**70, cm.UsageError), (1.5, TypeError),
     ("2", TypeError), (True, TypeError)],
)  # fmt: skip
def test_a_bad_number_of_threads_is_refused(value, error):
    with pytest.raises(error, match="threads is "):
        cm.Device("cpu", threads=value)
    with pytest.raises(error, match="threads is "):
        run_source("int main() {}", device="cpu", threads=value)


def test_the_option_can_be_read_back():
    with cm.Device("cpu") as default, cm.Device("cpu", threads=500) as many:
        assert (default.threads, many.threads) == (None, 500)


@pytest.mark.unsanitized
def test_a_gpu_refuses_the_option(fake_driver):
    assert (
        "UsageError: a GPU"
        in run_python("-c", "import pycumem; pycumem.Device(threads=2)", **fake_driver).stderr
    )
    with pytest.raises(cm.UsageError, match="--device cpu"):
        run_source("int main() {}", device="cuda", threads=2)


@pytest.mark.unsanitized
def test_scripts_tests_and_cells_take_the_option(tmp_path):
    script = tmp_path / "test_it.py"
    script.write_text(
        "from pycumem import _core\n"
        "print(_core.open_devices()[-1].threads) if __name__ == '__main__' else None\n"
        "def test_it(cumem_device): assert cumem_device.threads == 5\n"
    )
    assert run_python("-m", "pycumem", "run", script, "--device=cpu", "--threads=5").stdout == "5\n"
    plugin = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pycumem.pytest_plugin"}
    tested = run_python("-m", "pytest", script, "--cumem-device=cpu", "--cumem-threads=5", **plugin)
    assert "1 passed" in tested.stdout


# The pages of managed memory are closed while a kernel may use them, so helpers fault on them.
PROGRAM = r"""
#include <cstdio>
#include <ctime>
__global__ void step(unsigned *data) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, x = data[i] + i;
    for (int round = 0; round < 30; round++) x = x * x + round;
    data[i] = x ^ i;
}
double seconds(clockid_t clock) {
    timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}
int main() {
    unsigned *data, sum = 0;
    cudaMallocManaged(&data, 4 << 20);
    cudaMemset(data, 0, 4 << 20);
    for (int i = 0; i < 3; i++) step<<<4096, 256>>>(data);
    cudaDeviceSynchronize();
    for (int i = 0; i < 1 << 20; i++) sum = sum * 31 + data[i];
    double all = seconds(CLOCK_PROCESS_CPUTIME_ID), own = seconds(CLOCK_THREAD_CPUTIME_ID);
    printf("%u %s", sum, all - own > 1e-3 ? "helped" : "alone");
    cudaFree(data);
}"""


@pytest.mark.unsanitized
def test_a_whole_program_uses_threads_on_managed_memory():
    alone, helped = (run_source(PROGRAM, device="cpu", races="off", threads=n) for n in (1, 8))
    assert (helped.status, helped.findings, helped.gaps) == (0, [], alone.gaps)
    assert alone.stdout.endswith(" alone")
    assert helped.stdout == alone.stdout.replace("alone", "helped")
