"""The command line itself, `info` and `notebooks`."""

import re

import pytest

import pycumem as cm
from child import output_of
from pycumem import _core, _toolkit
from pycumem.cli import COMMANDS, main
from pycumem.commands import notebooks

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("words", [[], ["--help"]])
def test_help_lists_every_command(words, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(words)
    text = capsys.readouterr().out
    assert all(name in text for name in COMMANDS)


def test_a_command_imports_no_other():
    script = (
        "import sys; from pycumem.cli import build_parser; build_parser('notebooks');"
        "print(*{'rich', 'numpy', 'pycumem.lessons'} & set(sys.modules))"
    )
    assert output_of(script).strip() == ""


def info(capsys):
    assert main(["info"]) == 0
    return " ".join(capsys.readouterr().out.split())


def test_info_names_the_device(unchecked, capsys):
    assert f"{unchecked.name} {unchecked.model}" in info(capsys)


def test_info_describes_the_driver_and_its_gpu(fake_driver):
    text = output_of("from pycumem.cli import main; main(['info'])", **fake_driver)
    assert re.search(r"driver +CUDA 1\d\.\d\ncuda:0 .+, compute capability \d+\.\d\n", text)
    assert re.search(r"default +cuda:0", text)


def test_info_says_what_to_install(monkeypatch, capsys):
    def refuse(*_):
        raise cm.UnsupportedError("none here")

    monkeypatch.setattr(_core, "count_gpus", refuse)
    monkeypatch.setattr(_toolkit, "nvrtc", refuse)
    monkeypatch.setattr(_toolkit, "nvccs", list)
    monkeypatch.setenv("PATH", "")
    for name in "CXX", "NVCC_CCBIN":
        monkeypatch.delenv(name, raising=False)
    text = info(capsys)
    assert "GPU missing: none here" in text
    assert text.count("pycumem[compiler]") == 2
    assert "g++ missing" in text


def test_info_survives_a_bad_default_and_a_broken_nvcc(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("PYCUMEM_DEVICE", "tpu")
    monkeypatch.setenv("PYCUMEM_NVCC", str(tmp_path))
    text = info(capsys)
    assert "default none (from $PYCUMEM_DEVICE)" in text
    assert f"{tmp_path} does not run" in text


def test_notebooks_are_copied_into_a_new_folder(tmp_path):
    folder = tmp_path / "my course" / "week 1"
    assert main(["notebooks", str(folder)]) == 0
    copies = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert copies == {path.name: path.read_bytes() for path in notebooks.shipped()}
    assert len(copies) == 15


def test_notebooks_overwrites_nothing_and_follows_no_link(tmp_path, capsys):
    (tmp_path / "1-reuse.ipynb").write_text("my homework")
    (tmp_path / "2-persist.ipynb").symlink_to(tmp_path / "elsewhere")
    assert main(["notebooks", str(tmp_path)]) == 0
    assert (tmp_path / "1-reuse.ipynb").read_text() == "my homework"
    assert not (tmp_path / "elsewhere").exists()
    actions = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert (actions.count("kept"), actions.count("copied")) == (2, 13)


def test_notebooks_refuses_a_file(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert main(["notebooks", str(tmp_path / "notes")]) == 2
    assert "is a file" in capsys.readouterr().err
    assert (tmp_path / "notes").read_text() == "mine"
