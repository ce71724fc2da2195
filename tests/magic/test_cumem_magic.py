"""%%cumem, and findings in a notebook."""

import html

import pytest

import pycumem as cm

FILL = """\
%%cumem
__global__ void fill(int *out, int n) {
    int i = threadIdx.x;
    if (i <= n) out[i] = 7;
}
"""
LAUNCH = 'out = dev.zeros(4, "int32", name="out"); fill[1, 8](out, 4)'


def test_an_overrun_shows_its_picture_each_time_until_it_is_fixed(notebook):
    source = notebook.run(FILL)
    for _ in range(2):
        [shown] = notebook.run(LAUNCH).displays
        assert shown["text/plain"].startswith("out-of-bounds")
        assert "<svg" in shown["text/html"]
        listing = html.unescape(shown["text/html"])
        assert "> 4 |     if (i <= n) out[i] = 7;" in listing
        assert "3 |     int i = threadIdx.x;" in listing
    finding = notebook.names["dev"].findings[-1]
    assert (finding.file, finding.line) == (source.name, 4)
    notebook.run(FILL.replace("<=", "<"))
    fixed = notebook.run(LAUNCH)
    assert (fixed.error, fixed.text, fixed.displays) == (None, "", [])
    assert notebook.names["out"].to_numpy().tolist() == [7] * 4


def test_a_cell_takes_a_target(notebook):
    default = "{}{}".format(*min(notebook.names["dev"].capability, (8, 0)))
    for line, target in ("", default), ("-gencode arch=compute_75,code=sm_75", "75"):
        notebook.run(f"%%cumem {line}\n__global__ void k() {{}}")
        assert f".target sm_{target}" in notebook.names["k"].ptx


def test_blank_lines_above_the_magic_count(notebook):
    notebook.run("\n\n" + FILL)
    notebook.run(LAUNCH)
    assert notebook.names["dev"].findings[0].line == 6


def test_a_compile_error_points_at_the_cell_and_has_no_traceback(notebook):
    cell = notebook.run(FILL.replace("threadIdx.x", "threadId.x"))
    assert isinstance(cell.error, cm.CompileError)
    assert cell.text.startswith("CompileError")
    assert f"{cell.name}(3)" in cell.text
    assert "threadId" in cell.text
    assert ".py" not in cell.text
    assert "fill" not in notebook.names


def test_a_cell_needs_no_device_and_says_which_kernels_it_cannot_name(notebook):
    notebook.run("dev.close()")
    cell = notebook.run(
        "%%cumem\n__device__ int total;\nnamespace n { __global__ void inner() { total++; } }\n"
        "__global__ void twice(int *) {}\n__global__ void twice(float *) {}\n"
        "template <int N>\n__global__ void __launch_bounds__(N) sized() {}\n"
    )
    assert cell.error is None
    assert 'module["twice(int*)"]' in cell.text
    assert notebook.names["inner"].name == "n::inner"
    assert notebook.names["sized"]["64"].name == "sized<64>"
    assert 'sized["float"][grid, block]' in str(notebook.run("sized[1, 64]()").error)


def test_a_kernel_follows_a_new_device(notebook):
    notebook.run(FILL)
    cell = notebook.run("dev.close(); dev = cm.Device(device)\n" + LAUNCH.replace("1, 8", "1, 4"))
    assert cell.error is None
    with notebook.names["dev"]:
        assert notebook.names["out"].to_numpy().tolist() == [7] * 4


def test_templates_variables_and_macros(notebook):
    before = set(notebook.names)
    notebook.run(
        "%%cumem mine -DSTEP=3 --debug\n// int main() would make this a program\n"
        "__device__ int total;\n"
        "__global__ void add() { total += STEP; }\n"
        "template <class T> __global__ void put(T *p) { *p = total; }\n"
    )
    assert {name for name in set(notebook.names) - before if name[0] != "_"} == {
        "mine",
        "add",
        "put",
    }
    cell = notebook.run('x = dev.empty(1, "float32"); add[1, 1](); put["float"][1, 1](x)')
    assert cell.error is None
    assert notebook.names["x"].to_numpy()[0] == notebook.names["mine"].total.to_numpy()[0] == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--fast", "--fast"),
        ("'a", "quotation"),
        ("a-b", "Python name"),
        ("--no-check", "with main"),
        ("--schedule 0", "Device(schedule=0)"),
        ("--races some", "invalid choice"),
    ],
)
def test_a_bad_option_is_named(notebook, line, cause):
    cell = notebook.run(FILL.replace("%%cumem", f"%%cumem {line}"))
    assert cause in cell.text
    assert "Traceback" not in cell.text


def test_a_finding_of_the_host_marks_the_python_line(notebook):
    cell = notebook.run('c = dev.empty(5, "int32")\nhost = c.to_numpy()\ndone = True')
    assert "> 2 | host = c.to_numpy()" in html.unescape(cell.displays[0]["text/html"])


def test_a_loop_does_not_bury_the_notebook(notebook):
    notebook.run(FILL)
    cell = notebook.run(LAUNCH + "\nfor _ in range(49): fill[1, 8](out, 4)")
    assert len(cell.displays) == 1
    assert "49 more findings" in cell.text
    cell = notebook.run('for _ in range(30): dev.empty(1, "int32").to_numpy()')
    assert len(cell.displays) == 10
    assert "20 more findings" in cell.text


def test_a_raised_finding_has_its_picture_too(notebook):
    notebook.run(FILL)
    cell = notebook.run(f'with cm.Device(device, on_finding="raise") as dev: {LAUNCH}')
    assert isinstance(cell.error, cm.FindingError)
    assert "_calls.py" not in cell.text
    assert "<svg" in cell.displays[0]["text/html"]


def test_other_warnings_and_filters_work_as_before(notebook, recwarn):
    notebook.run(FILL)
    cell = notebook.run(
        "import warnings; warnings.warn('other')\n"
        f"warnings.simplefilter('ignore', cm.FindingWarning)\n{LAUNCH}"
    )
    assert not cell.displays
    assert [str(warning.message) for warning in recwarn] == ["other"]


def test_reloading_shows_a_finding_once_and_unloading_restores_the_warning(notebook, recwarn):
    notebook.run(FILL)
    notebook.run("%reload_ext pycumem")
    assert len(notebook.run(LAUNCH).displays) == 1
    notebook.run("%unload_ext pycumem")
    assert not notebook.run(LAUNCH).displays
    assert recwarn.pop(cm.FindingWarning).message.finding.kind == "out-of-bounds"


def test_the_switch_opens_and_closes_a_block(notebook, device_name):
    assert notebook.run("%cumem off").text == "Checking was not on.\n"
    started = notebook.run(f"%cumem on --device {device_name} --races all")
    assert started.text.startswith(f"Checking kernels on {device_name}")
    assert notebook.run("%cumem off  # done").text == "Checking is off: no findings.\n"
    assert "invalid choice: 'maybe'" in notebook.run("%cumem maybe").text
