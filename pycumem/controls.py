"""Notebook controls that rerun a real kernel whenever they move."""

from __future__ import annotations

import html
import inspect
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from pycumem.errors import UnsupportedError

try:
    import ipywidgets
except ImportError as error:
    raise UnsupportedError('controls need ipywidgets: pip install "pycumem[jupyter]"') from error

__all__ = ["Controls"]

# How ipywidgets 7 and 8 both show a widget. Only 8 has a method that gives this.
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"

Choices = bool | range | Sequence[object]


class Controls:
    """Shows `experiment(**settings)`, a picture, and runs it again when a setting changes.

    Each keyword makes one control: a checkbox from a bool, a slider from a range or a list of
    numbers, and a menu from a list of strings. The experiment's own default for that parameter, if
    it has one, is where the control starts.
    """

    def __init__(self, experiment: Callable[..., str], /, **choices: Choices) -> None:
        defaults = _defaults(experiment)
        self._experiment = experiment
        self.inputs = {name: _input(name, c, defaults.get(name)) for name, c in choices.items()}
        self.picture = ipywidgets.HTML(self._run())
        self._box = ipywidgets.VBox([*self.inputs.values(), self.picture])
        for control in self.inputs.values():
            control.observe(self._redraw, names="value")

    def _run(self) -> str:
        picture = self._experiment(**{name: each.value for name, each in self.inputs.items()})
        if not isinstance(picture, str):
            raise TypeError(f"the experiment must return a picture, not {type(picture).__name__}")
        return str(picture)

    def _redraw(self, change: object) -> None:
        """Jupyter hides a callback's exception, and the old picture would pass for the new one."""
        try:
            self.picture.value = self._run()
        except Exception as error:
            text = "".join(traceback.format_exception_only(error))
            self.picture.value = f'<pre style="white-space:pre-wrap">{html.escape(text)}</pre>'

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The live widget, and a still picture for viewers that have no kernel."""
        settings = ", ".join(f"{name} = {each.value}" for name, each in self.inputs.items())
        caption = f"Run this cell to get the controls. Shown: {settings}."
        still = f"<p><em>{html.escape(caption)}</em></p>{self.picture.value}"
        view = {"version_major": 2, "version_minor": 0, "model_id": self._box.model_id}
        return {WIDGET_VIEW: view, "text/html": still, "text/plain": caption}


def _defaults(function: Callable[..., object]) -> dict[str, object]:
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def _input(name: str, choices: Choices, default: object) -> Any:
    label = {"description": name.replace("_", " "), "style": {"description_width": "8em"}}
    if isinstance(choices, bool):
        return ipywidgets.Checkbox(value=choices if default is None else default, **label)
    if isinstance(choices, str) or not isinstance(choices, Sequence) or not choices:
        raise TypeError(f"{name} must be a bool, or a range or list of choices, not {choices!r}")
    start = {"options": list(choices), "value": choices[0] if default is None else default}
    if start["value"] not in choices:
        raise ValueError(f"the default of {name}, {default!r}, is not among its choices")
    if isinstance(choices[0], str):
        return ipywidgets.Dropdown(**start, **label)
    return ipywidgets.SelectionSlider(
        **start, **label, continuous_update=False, layout={"width": "32em"}
    )
