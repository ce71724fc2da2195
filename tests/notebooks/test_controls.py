"""The notebooks' controls."""

import pytest

pytest.importorskip("ipywidgets", reason='needs pip install "pycumem[jupyter]"')

from pycumem.controls import Controls

pytestmark = pytest.mark.unsanitized


def test_each_move_reruns_the_experiment_with_every_setting():
    def experiment(flag, layout, size=4):
        return f"{size} {flag} {layout}"

    controls = Controls(experiment, size=range(2, 9, 2), flag=True, layout=["rows", "columns"])
    assert controls.picture.value == "4 True rows"
    controls.inputs["size"].value = 8
    controls.inputs["layout"].value = "columns"
    assert controls.picture.value == "8 True columns"


def test_a_failed_run_replaces_the_picture_with_its_message_as_text():
    controls = Controls(lambda size: {1: "one"}[size if size == 1 else "<b>"], size=[1, 2])
    controls.inputs["size"].value = 2
    assert "KeyError" in controls.picture.value
    assert "&lt;b&gt;" in controls.picture.value
    controls.inputs["size"].value = 1
    assert controls.picture.value == "one"


def test_a_viewer_without_a_kernel_gets_a_still_picture():
    bundle = Controls(lambda size: f"<i>{size}</i>", size=[3, 4])._repr_mimebundle_()
    assert bundle["application/vnd.jupyter.widget-view+json"]["model_id"]
    assert "size = 3" in bundle["text/html"]
    assert bundle["text/html"].endswith("<i>3</i>")


@pytest.mark.parametrize("choices", [3, "abc", [], range(0)])
def test_choices_that_make_no_control_are_refused(choices):
    with pytest.raises(TypeError, match="size must be a bool, or a range or list"):
        Controls(lambda size: "", size=choices)


def test_a_default_must_be_a_choice():
    with pytest.raises(ValueError, match="default of size, 5"):
        Controls(lambda size=5: "", size=[1, 2])


def test_an_experiment_must_return_its_picture():
    with pytest.raises(TypeError, match="must return a picture, not NoneType"):
        Controls(lambda size: None, size=[1, 2])
