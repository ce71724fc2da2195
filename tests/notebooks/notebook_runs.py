"""Executes notebooks. As a script, it refreshes the outputs that are committed with them.

python tests/notebooks/notebook_runs.py [NOTEBOOK...]
"""

import os
import sys
import tempfile
from pathlib import Path

import nbclient
import nbformat

import pycumem as cm
from pycumem import render

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"


def read(path):
    return nbformat.read(path, as_version=4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def environment(folder, device):
    """The kernel gets this very pycumem, and none of the user's settings for IPython."""
    path = [str(Path(cm.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(path),
        "PYCUMEM_DEVICE": device,
        "IPYTHONDIR": str(folder),
    }


def execute(notebook, device):
    """Runs every cell in one new kernel, and raises at the first that fails."""
    with tempfile.TemporaryDirectory() as folder:
        client = nbclient.NotebookClient(
            notebook,
            timeout=120,
            force_raise_errors=True,
            record_timing=False,
            store_widget_state=False,
            coalesce_streams=True,
        )
        client.execute(cwd=folder, env=environment(folder, device))
    for cell in notebook.cells:  # on a slow machine, a progress bar has left an empty output
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.get("data") != {}]


def refresh(path, device):
    """Saved outputs must read well with no kernel, and before the notebook is trusted."""
    notebook = read(path)
    execute(notebook, device)
    for cell in notebook.cells:
        for data in (output.get("data", {}) for output in cell.get("outputs", ())):
            data.pop(WIDGET, None)
            if "text/html" in data:
                data["text/html"] = render.portable(data["text/html"])
    nbformat.write(notebook, path)


if __name__ == "__main__":
    with cm.Device() as default:
        for each in sys.argv[1:] or NOTEBOOKS:
            refresh(each, default.name)
            print(f"ran {each} on {default.name} ({default.model})")
