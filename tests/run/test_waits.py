"""Missing waits, and the host's use of pinned and managed memory."""

import re
from pathlib import Path

import pytest

from pycumem.run import run_source
from pycumem.run.polling import is_polling

WAITS = Path(__file__).with_name("programs") / "waits.cu"
CLEAN = re.findall(r"(?m)^void (clean_\w+)\(", WAITS.read_text())


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (
            "host_refills_an_upload",
            "The host wrote bytes 20 to 23 of pinned while cudaMemcpyAsync may",
        ),
        ("host_waits_for_another_stream", "was for another stream"),
        ("host_waits_for_an_early_event", "not after that work"),
        ("host_overwrites_a_kernels_input", "while copy may still have been reading it"),
        ("host_reads_a_counter", "Call cudaDeviceSynchronize() before this"),
        ("host_reads_a_managed_variable", "The host read total"),
        ("host_reads_after_a_memset", "cudaMemsetAsync returns before its work is done"),
        ("host_reads_after_a_copy_on_the_device", "The host read managed[0]"),
        ("host_strays_from_its_half", "bytes 400 to 403 of pinned"),
        ("host_reads_one_field", "bytes 8,000 to 8,003 of managed"),
        ("host_writes_a_result_to_a_file", "Call cudaStreamSynchronize on that stream"),
        ("host_reads_registered_memory", "of own"),
        ("host_reads_after_a_long_loop", "bytes 0 to 3 of pinned"),
        ("host_copies_a_struct", "of managed while move"),
        ("host_tests_a_result_in_a_loop", "while count may"),
        ("thread_reads_early", "The host read managed[0]"),
        ("stream_waits_before_the_record", "an event that had not been recorded yet"),
        ("streams_share_one_element", "wrote d[2048] while another fill<int>"),
        ("streams_share_one_byte", "wrote d[6] while"),
        ("stream_reads_a_counter", "cudaStreamWaitEvent"),
        ("stream_follows_a_table", "bytes 0 to 127 of e"),
        ("stream_changes_a_constant", "factor"),
        ("stream_is_created_later", "A non-blocking stream does not wait for the default one"),
        ("stream_is_destroyed", "another cudaMemsetAsync"),
        ("threads_have_their_own_streams", "a thread's default stream, and this in another"),
        ("frees_in_another_stream", "cudaFreeAsync freed scratch"),
        ("graph_lacks_an_edge", "neither depends on the other"),
        ("graph_is_not_awaited", "cudaGraphLaunch returns before its work is done"),
        ("function_is_in_another_stream", "A host function read"),
    ],
)
def test_a_missing_wait_is_found_at_its_line(run, marks, device_name, mistake, words):
    done = run(WAITS, "--races", "off", "--", mistake, device=device_name)
    assert (done.exit_status, done.found) == (0, marks(WAITS, mistake)), done.report
    assert words in done.report
    finding = done.findings[0]
    assert finding["other_file"] == finding["file"] == str(WAITS)
    assert all(f"{WAITS}:{finding[key]}" in finding["message"] for key in ("line", "other_line"))
    assert 0 < finding["line"] - finding["other_line"] < 12


@pytest.mark.parametrize("name", CLEAN)
def test_a_correct_program_that_resembles_one_is_clean(run, device_name, name):
    done = run(WAITS, "--", name, device=device_name)
    assert (done.status, done.found, done.gaps) == (0, [], []), done.report


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gap_program_has_a_handler", "handles SIGSEGV or SIGTRAP itself"),
        ("gap_host_works_beside_a_copy", "right beside bytes that the device is using"),
        ("gap_registered_memory_shares_pages", "pages that it shares with other data"),
        ("gap_streams_interleave_widely", "too scattered"),
        ("gap_function_tells_the_host", "counted as a wait for the work before it"),
        ("gap_one_line_needs_guards_very_often", "only some of the later times"),
        ("gap_flag_is_read_once", "may write as a flag"),
        ("gap_too_many_parts", "the oldest were forgotten"),
    ],
)
def test_what_cannot_be_told_is_a_gap(run, device_name, name, words):
    done = run(WAITS, "--races", "off", "--", name, device=device_name)
    assert (done.status, done.found) == (0, []), done.report
    assert [words in gap["message"] for gap in done.gaps] == [True]


def test_managed_memory_stays_unwritten_where_the_host_has_only_read(run, marks, device_name):
    done = run(WAITS, "--", "managed_is_only_read_by_the_host", device=device_name)
    assert done.found == marks(WAITS)[:1]


@pytest.mark.parametrize("name", ["managed_is_copied_unwritten", "registers_more_than_a_block"])
def test_other_mistakes_with_host_memory(run, marks, device_name, name):
    done = run(WAITS, "--", name, device=device_name)
    assert (done.exit_status, done.found) == (0, marks(WAITS, name)), done.report


def test_threads_that_open_and_close_one_page_all_get_through(run, device_name):
    done = run(WAITS, "--", "threads_share_a_page", device=device_name)
    assert (done.status, done.found) == (0, []), done.report


@pytest.mark.parametrize(
    ("code", "line", "polls"),
    [
        ("k<<<1, 1>>>(f);\nwhile (!*f) continue;\ncudaFree(f);", 2, True),
        ("while (*f < n) {\n  usleep(9);\n}\ncudaFree(f);", 1, True),
        ("\f\nint n;\nwhile (!*f) continue;", 3, True),
        ("do {\n  seen = *f;\n} while (seen < n);", 2, True),
        ("for (;;) {\n  if (*f) break;\n}", 2, True),
        ("while (*f) {\n  *f = 0;\n  k<<<1, 1>>>(f);\n}", 1, False),
        ("do {\n  k<<<1, 1>>>(f);\n} while (*f);", 3, False),
        ("for (int i = 0; i < n; i++) sum += f[i];", 1, False),
        ("while (n--) step();\nprint(*f);", 2, False),
    ],
)
def test_only_a_loop_that_starts_no_work_polls(code, line, polls):
    assert is_polling(code, line) == polls


def test_an_unchecked_program_is_not_watched(run, device_name):
    done = run(WAITS, "--no-check", "--", "host_refills_an_upload", device=device_name)
    assert (done.status, done.found, done.gaps) == (0, [], [])


def test_a_host_function_is_no_wait_in_a_program_that_cannot_hear_from_it(device_name):
    source = """int *pinned, *d, sum;
        int main() {
            cudaMallocHost(&pinned, 4), cudaMalloc(&d, 4), cudaMemset(d, 0, 4);
            cudaMemcpyAsync(pinned, d, 4, cudaMemcpyDefault);
            cudaLaunchHostFunc(0, [](void *) { sum += *pinned; }, NULL);
            return *pinned;
        }"""
    result = run_source(source, device=device_name, ignore=["leak"])
    assert [(f.kind, f.line, f.other_line) for f in result.findings] == [("missing-sync", 6, 4)]
    assert not result.gaps


def test_stream_0_is_each_threads_own_if_the_program_was_built_so(device_name):
    source = """__global__ void put(int *p) { *p = 1; }
        int main() {
            int *p; cudaStream_t s;
            cudaMalloc(&p, 4), cudaStreamCreate(&s), cudaMemset(p, 0, 4);
            put<<<1, 1>>>(p);
            put<<<1, 1, 0, s>>>(p);
            cudaFree(p);
        }"""
    result = run_source(source, device=device_name, options=["--default-stream=per-thread"])
    assert [(f.kind, f.line, f.other_line) for f in result.findings] == [("missing-sync", 6, 5)]
    assert "missing: cudaStreamWaitEvent" in result.html()
