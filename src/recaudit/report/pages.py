"""Self-contained HTML pages. A page's template extends ``base.html``."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from recaudit.auditing import numbers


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
