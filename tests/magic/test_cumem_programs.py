"""A %%cumem cell with main."""

import html

import pytest

import pycumem as cm

pytestmark = pytest.mark.unsanitized

PROGRAM = """\
#include <cstdio>
__global__ void fill(int *out) { out[threadIdx.x] = 7; }
int main(int argc, char **argv) {
    int *out;
    cudaMalloc(&out, 4 * sizeof(int));
    fill<<<1, THREADS>>>(out);
    cudaFree(out);
    printf("<b>%s</b>\\n", argv[argc - 1]);
}
"""


def test_a_program_runs_and_its_finding_is_at_the_cells_line(notebook):
    cell = notebook.run("%%cumem result -DTHREADS=5 -- 'two words'\n" + PROGRAM)
    assert cell.error is None
    assert cell.text.startswith("<b>two words</b>\n")
    [finding] = notebook.names["result"].findings
    assert (finding.kind, finding.file, finding.line) == ("out-of-bounds", cell.name, 3)
    assert "> 3 | __global__ void fill" in html.unescape(cell.displays[0]["text/html"])
    assert "fill" not in notebook.names


def test_a_build_error_points_at_the_cell_and_has_no_traceback(notebook):
    cell = notebook.run("%%cumem\n" + PROGRAM)
    assert isinstance(cell.error, cm.CompileError)
    assert f"{cell.name}(7)" in cell.text
    assert "THREADS" in cell.text
    assert ".py" not in cell.text


def test_the_race_options_reach_the_program(notebook):
    program = PROGRAM.replace("out[threadIdx.x]", "*out")  # a race only to the strict
    for flags, kinds in [("--strict", ["data-race"]), ("--strict --races off", [])]:
        cell = notebook.run(f"%%cumem result -DTHREADS=4 {flags}\n{program}")
        assert cell.error is None
        assert [finding.kind for finding in notebook.names["result"].findings] == kinds
    cell = notebook.run(f"%%cumem --device cuda --schedule 0\n{program}")
    assert "takes no schedule: use --device cpu" in str(cell.error)


def test_a_programs_profile_is_drawn_with_the_cells_source(notebook):
    cell = notebook.run("%%cumem result -DTHREADS=4 --profile\n" + PROGRAM)
    assert notebook.names["result"].profiles["fill"].rows.line.tolist() == [3]
    assert "out[threadIdx.x] = 7;" in html.unescape(cell.displays[-1]["text/html"])
