"""gnumpy's environment variables, and the settings that programs assign on the module."""

from __future__ import annotations

import numbers
import os
from types import ModuleType
from typing import Any, Literal

import garray as ga

_CHECKS: dict[str, Literal["off", "nan", "finite"]] = {
    "anything goes": "off",
    "no nans": "nan",
    "no nans or infs": "finite",
}


def _choice(variable: str, *choices: str) -> Any:
    """The variable's value, or None if it is not set."""
    text = os.environ.get(variable, "").strip().lower()
    if text and text not in choices:
        raise ValueError(f"{variable}={text} is not supported. Choose one of: {', '.join(choices)}.")
    return text or None


USE_GPU = _choice("GNUMPY_USE_GPU", "yes", "no", "auto") or "auto"
CPU_PRECISION = _choice("GNUMPY_CPU_PRECISION", "32", "64")
IMPLICIT_CONVERSION: Any = (
    _choice("GNUMPY_IMPLICIT_CONVERSION", "refuse", "warn", "allow")
    or _choice("GARRAY_IMPLICIT_CONVERSION", "refuse", "warn", "allow")
    or "warn"
)


assigned: dict[str, Any] = {}
"""What the program has assigned on the module, by name."""


class SettableModule(ModuleType):
    """Hands a setting to garray when it is assigned, so that no operation has to look at it."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "max_memory_usage":
            ga.set_memory_limit(value)
        elif name == "track_memory_usage":
            ga.track_memory(bool(value))
        elif name == "acceptable_number_types":
            _set_check(value, self.expensive_check_probability)
        elif name == "expensive_check_probability" and self.acceptable_number_types != "anything goes":
            _set_check(self.acceptable_number_types, value)
        assigned[name] = value
        super().__setattr__(name, value)


def _set_check(acceptable: Any, probability: float) -> None:
    if isinstance(acceptable, numbers.Real):
        ga.set_number_check("finite", limit=float(acceptable), probability=probability)
    elif acceptable in _CHECKS:
        ga.set_number_check(_CHECKS[acceptable], probability=probability)
    else:
        raise ValueError(
            f"acceptable_number_types must be {', '.join(map(repr, _CHECKS))} or a number, not {acceptable!r}"
        )
