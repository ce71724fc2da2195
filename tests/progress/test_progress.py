"""The bar of a long launch or build: on a terminal, in a pipe and in a notebook."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

import pycumem as cm

BAR = re.compile("\x1b7\x1b\\[\\?7l\x1b\\[K([^\x1b]*)\x1b\\[\\?7h\x1b8")
ERASE = "\x1b[K"
QUICK_BUILDS = "from pycumem import _progress; _progress.QUIET_SECONDS = 0\n"

# Three of its four blocks end.
LAUNCH = r'''
import signal
import pycumem as cm
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
dev = cm.Device("cpu", check=False, timeout=TIMEOUT)
kernel = dev.compile(r"""__global__ void slow(int *out) {
    if (!blockIdx.x) printf("from the kernel\n");
    for (long i = 0; blockIdx.x == 3 && i < 1L << 60; i++) out[i & 1] = out[~i & 1] * 3 + 1;
}""").slow
out = dev.zeros(2, "int32")
kernel[1, 1](out)
print("begun ", end="", flush=True)
try:
    kernel[4, 1](out)
except (cm.TimeLimitError, KeyboardInterrupt) as error:
    print(type(error).__name__)
'''
PRINTED = "from the kernel\nbegun from the kernel\n"

PROGRAM = r"""
#include <cstdio>
#include <pthread.h>
#include <unistd.h>
template <int Last> __global__ void slow(volatile int *flag) {
    while (blockIdx.x == Last && !*flag) continue;
    if (blockIdx.x == Last) printf("from the kernel\n");
}
void *release(void *flag) {
    usleep(2500000);
    *(volatile int *)flag = 1;
    return flag;
}
int main() {
    int *flag;
    pthread_t thread;
    cudaMallocHost(&flag, 4);
    *flag = 0;
    setbuf(stdout, NULL);
    printf("begun ");
    cudaFree(0);
    pthread_create(&thread, NULL, release, flag);
    slow<3><<<4, 1>>>(flag);
    cudaDeviceSynchronize();
    pthread_join(thread, NULL);
}"""


@pytest.fixture
def environment(tmp_path):
    """With an empty cache, so that a program is really built."""
    path = [str(Path(cm.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    ours = {"PYTHONPATH": os.pathsep.join(path), "TERM": "xterm"}
    return {**os.environ, **ours, "PYCUMEM_CACHE": str(tmp_path), "IPYTHONDIR": str(tmp_path)}


def on_terminal(code, environment, *arguments, interrupt_at=None):
    """All that a terminal is sent by Python running `code`."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-P", "-c", code, *arguments]
    shown = b""
    with subprocess.Popen(command, env=environment, stdout=theirs, stderr=theirs) as child:
        os.close(theirs)
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while part := terminal.read(4096):
                shown += part
                if interrupt_at and interrupt_at in shown:
                    child.send_signal(signal.SIGINT)
                    interrupt_at = None
    return shown.decode().replace("\r\n", "\n")


def without_bars(shown):
    """Each run of bars must be erased before anything else is written."""
    return re.sub(f"(?:{BAR.pattern})+{re.escape(ERASE)}", "", shown)


def test_a_long_launch_has_a_bar_on_a_terminal_and_none_in_a_pipe(environment):
    command = [sys.executable, "-P", "-c", LAUNCH.replace("TIMEOUT", "2.4")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as piped:
        shown = on_terminal(LAUNCH.replace("TIMEOUT", "60"), environment, interrupt_at=b"blocks")
        assert piped.stdout.read() == PRINTED + "TimeLimitError\n"
    assert BAR.findall(shown)[0] == "slow [###############.....] 3/4 blocks, 2 s"
    assert shown.index("begun") < shown.index("\x1b")
    assert without_bars(shown) == PRINTED + "KeyboardInterrupt\n"


def test_a_name_cannot_steer_the_terminal(environment):
    code = "import pycumem as cm; cm.Device('cpu').compile('', filename='a\\x1b[2J\\nb.cu')"
    code += "; _progress.show_launch('k\\x1b[2J', True, 0, 1, 2); _progress.hide()"
    shown = on_terminal(QUICK_BUILDS + code, environment)
    assert BAR.findall(shown)[0] == r"building a\x1b[2J\nb.cu 0 s"
    assert BAR.findall(shown)[-1].startswith(r"replaying k\x1b[2J [....")
    assert without_bars(shown) == ""


@pytest.mark.unsanitized
def test_run_has_a_bar_for_the_build_and_for_a_launch(environment, tmp_path):
    (tmp_path / "slow.cu").write_text(PROGRAM)
    code = f"{QUICK_BUILDS}import os, runpy; os.chdir({str(tmp_path)!r})\n"
    code += "runpy.run_module('pycumem', run_name='__main__')"
    shown = on_terminal(code, environment, "run", "slow.cu", "--device=cpu", "--no-check")
    bars = BAR.findall(shown)
    assert bars[0] == "building slow.cu 0 s"
    assert re.fullmatch(r"slow<3> \[#{15}\.{5}\] 3/4 blocks, \d s", bars[-1])
    assert without_bars(shown).startswith("begun from the kernel\n")
    assert "\x1b" not in without_bars(shown)


@pytest.mark.unsanitized
def test_a_notebook_shows_bars_and_keeps_nothing_of_them(environment, tmp_path):
    cells = [f"%load_ext pycumem\n{QUICK_BUILDS}", f"%%cumem --device cpu --no-check\n{PROGRAM}"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    shown = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *more):
            shown.append(message["content"].get("data", {}).get("text/html", ""))
            return super().process_message(message, *more)

    Client(notebook, timeout=120).execute(cwd=tmp_path, env=environment)
    assert any("building &lt;cell 2&gt; <progress>" in each for each in shown)
    assert any('slow&lt;3&gt; <progress value="0.7500"></progress> 3/4' in each for each in shown)
    outputs = notebook.cells[1].outputs
    assert not any(output.get("data") for output in outputs)
    assert "".join(output.get("text", "") for output in outputs).startswith("begun from the kernel")
