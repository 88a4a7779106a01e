"""The rule's first look at a call. Every public function pays for it, so it trades elegance for nanoseconds."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._functions.rule.deciding import Rule
from garray.backend import DTYPES

PLAIN: set[type] = {garray, bool, int, float, complex, str, type, type(None), np.int64, np.float32, np.float64}
"""The types of arguments that leave a call ours, unless it then asks for a dtype or a case that we lack."""
PLAIN.update(map(type, DTYPES))


def _is_plain_sequence(value: Any) -> bool:
    kind = type(value)
    if kind is not tuple and kind is not list:
        return False
    for item in value:
        kind = type(item)
        if kind is int or kind is float:  # data, and perhaps long
            return True
        if kind not in PLAIN:
            return False
    return True


def ruled(rule: Rule) -> Callable[..., Any]:
    """`rule.ours`, with the rule in front."""
    ours, plain, array = rule.ours, PLAIN, garray

    def function(*args: Any, **options: Any) -> Any:
        for value in args:
            if type(value) is not array and type(value) not in plain and not _is_plain_sequence(value):
                return rule.call(args, options)
        try:
            if not options:
                return ours(*args)
            for name, value in options.items():
                if name == "like" or (type(value) not in plain and not _is_plain_sequence(value)):
                    break
            else:
                return ours(*args, **options)
        except Exception as error:
            if not rule.excuses(error, args, options):
                raise
        else:
            return rule.call(args, options)
        return rule.hand_over(args, options)

    return functools.update_wrapper(function, ours)
