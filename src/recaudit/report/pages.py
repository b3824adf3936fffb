"""Self-contained HTML pages, whose templates extend ``base.html``, with charts as inline SVG."""

import io
import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from recaudit.auditing import numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
BLUE, ORANGE, GREEN, _, AMBER, _ = COLOURS
INK, MUTED, FAINT, GRID = "#1c2430", "#566070", "#aab2bd", "#e6e9ed"

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 11,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "legend.frameon": False,
}
_LEFT, _BOTTOM, _RIGHT, _TOP = 0.8, 0.58, 0.28, 0.12  # Inches around the axes.


def render(template: str, *, package: str = "recaudit.report", **values: Any) -> str:
    """Fill in a template from the ``templates`` folder of ``package``. Every value is escaped.

    ``base.html`` has the blocks ``title`` and ``content``, and ``parts.html`` has macros.
    """
    return _environment(package).get_template(template).render(**values)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("recaudit.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=numbers.percent,
        percent_range=numbers.percent_range,
        exact_percent=numbers.exact_percent,
        decimal=numbers.decimal,
        decimal_range=numbers.decimal_range,
        whole=numbers.whole,
    )
    return environment


def chart(
    description: str, draw: Callable[["Axes"], object], *, width: float = 4.4, height: float = 3.4
) -> Markup:
    """Call ``draw`` on empty axes, and return an ``<svg>`` element that is also a valid file.

    ``description`` is what a screen reader says; give each chart on a page its own. At the
    default width, in inches, the text stays readable on a phone. ``$`` is plain text, so a log
    axis needs its own tick labels.
    """
    import matplotlib
    from matplotlib.figure import Figure

    drawing = io.StringIO()
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({**_STYLE, "svg.hashsalt": description})
        figure = Figure(figsize=(width, height))
        # Fixed margins, since a layout engine would draw everything twice.
        figure.subplots_adjust(
            _LEFT / width, _BOTTOM / height, 1 - _RIGHT / width, 1 - _TOP / height
        )
        draw(figure.add_subplot())
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(drawing, format="svg", metadata=no_metadata)
    element = drawing.getvalue().partition("<svg ")[2]
    # Every chart names its groups alike, and its style sheet would apply to the whole page.
    element = re.sub(r'(?<=<g) id="[^"]*"|<style.*?</style>', "", element)
    return Markup(f'<svg role="img" aria-label="{escape(description)}" {element}')
