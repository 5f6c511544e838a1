"""Figures with sliders. Every frame is drawn beforehand, so they need no kernel to work."""

import base64
import html
import io
import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure

# There is one picture for every combination of the sliders, in row-major order.
_MOVED = """let chosen = 0;
for (const slider of this.querySelectorAll('input')) {
  const values = JSON.parse(slider.dataset.values);
  chosen = chosen * values.length + Number(slider.value);
  slider.ariaValueText = slider.nextElementSibling.textContent = values[slider.value];
}
this.querySelectorAll('img').forEach((image, k) => (image.hidden = k !== chosen));"""
_REACHED = "this.closest('.explore').scrollIntoView({block: 'nearest', behavior: 'instant'})"


def explore(
    draw: Callable[..., None], alt: str, start: dict[str, Any] | None = None, **choices: Sequence
) -> None:
    """Show what ``draw(**values)`` plots, with a slider over each list of ``choices``.

    The sliders open at the values in ``start``, or else at the first.
    """
    opening = {name: values[0] for name, values in choices.items()} | (start or {})
    parts = [_slider(name, list(values), opening[name]) for name, values in choices.items()]
    parts.append('<div class="frames">')
    for values in itertools.product(*choices.values()):
        draw(**(chosen := dict(zip(choices, values, strict=True))))
        hidden = "" if chosen == opening else "hidden"
        parts.append(f'<img alt="{html.escape(alt)}" {hidden} src="{_picture(plt.gcf())}">')
    page = f'<div class="explore" oninput="{html.escape(_MOVED)}">{"".join(parts)}</div></div>'
    display({"text/html": page, "text/plain": alt}, raw=True)


def _slider(name: str, values: list[Any], opening: Any) -> str:
    """With ``autocomplete``, going Back would restore the handle but not its picture. JupyterLab
    would take the arrow keys for its own shortcuts."""
    labels = html.escape(json.dumps(list(map(str, values))))
    return (
        f'<div><label>{name} <input type="range" min="0" max="{len(values) - 1}" '
        f'value="{values.index(opening)}" autocomplete="off" onkeyup="{_REACHED}" '
        f'data-lm-suppress-shortcuts data-values="{labels}"> <output>{opening}</output></label></div>'
    )


def uncrop(figure: Figure) -> None:
    """Axes are fixed so that frames can be compared. Widen any that would cut the data off."""
    for ax in figure.axes:
        for axis, limit in (ax.xaxis, ax.set_xlim), (ax.yaxis, ax.set_ylim):
            (low, high), (least, most) = sorted(axis.get_view_interval()), axis.get_data_interval()
            room = 0.03 * (high - low)
            ends = least - room if least < low else low, most + room if most > high else high
            limit(ends[::-1] if axis.get_inverted() else ends)


def _picture(figure: Figure) -> str:
    uncrop(figure)
    figure.savefig(image := io.BytesIO(), format="webp", dpi=110, pil_kwargs={"quality": 70})
    plt.close(figure)
    return f"data:image/webp;base64,{base64.b64encode(image.getvalue()).decode()}"
