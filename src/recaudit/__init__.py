"""Can an outsider tell, from a recommender's output, whose data trained it?"""

from importlib import import_module
from typing import TYPE_CHECKING

from recaudit.errors import InputError, NotApplicableError, RecauditError

if TYPE_CHECKING:
    from recaudit.api.audit import audit
    from recaudit.api.collect import collect
    from recaudit.api.infer import infer
    from recaudit.api.split import split
    from recaudit.experiments.defend import defend
    from recaudit.experiments.reproduce import reproduce
    from recaudit.experiments.simulate import demo, simulate
    from recaudit.registry import register_attack, register_defence, register_recommender
    from recaudit.report.model import Report

__all__ = [
    "InputError",
    "NotApplicableError",
    "RecauditError",
    "Report",
    "audit",
    "collect",
    "defend",
    "demo",
    "infer",
    "register_attack",
    "register_defence",
    "register_recommender",
    "reproduce",
    "simulate",
    "split",
]

# Loaded on first use, so that `recaudit --help` imports no numerical library.
_HOMES = {
    "audit": "api.audit",
    "collect": "api.collect",
    "infer": "api.infer",
    "split": "api.split",
    "defend": "experiments.defend",
    "demo": "experiments.simulate",
    "reproduce": "experiments.reproduce",
    "simulate": "experiments.simulate",
    "register_attack": "registry",
    "register_defence": "registry",
    "register_recommender": "registry",
    "Report": "report.model",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
