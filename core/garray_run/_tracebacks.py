"""The traceback of an error in what compiled code has handed back to Python, made as Python's own would be."""

from __future__ import annotations

import itertools
from types import TracebackType
from typing import Any

_OURS = "garray_run._loops", "garray_run._heat", "garray_run._stints", "garray_run._regions", "garray_run._turns"


def mend_traceback(error: Any, has_the_variables: bool) -> None:
    """Its first entry is of the frame that entered compiled code. After garray's own may come one of a frame that has
    stood in for that, which has the right line. The first has all the variables, if a loop in a function entered it.
    """
    entry, kept = error.__traceback__, []
    while entry is not None:
        if not str(entry.tb_frame.f_globals.get("__name__")).startswith(_OURS):
            kept.append(entry)
        entry = entry.tb_next
    if len({(one.tb_frame.f_code.co_filename, one.tb_frame.f_code.co_name) for one in kept[:2]}) < len(kept[:2]):
        kept[:2] = [_moved(*kept[:2]) if has_the_variables else kept[1]]
    for entry, following in zip(kept, [*kept[1:], None]):
        entry.tb_next = following
    error.__traceback__ = kept[0]


def _moved(own: TracebackType, stand_in: TracebackType) -> TracebackType:
    """The frame's own code has the loop's original form, and so an instruction at the same place in the text."""
    place = next(itertools.islice(stand_in.tb_frame.f_code.co_positions(), stand_in.tb_lasti // 2, None))
    places = [*own.tb_frame.f_code.co_positions()]
    near = [step for step, one in enumerate(places) if one == place] or [
        step for step, one in enumerate(places) if one[0] == place[0]
    ]
    return TracebackType(None, own.tb_frame, 2 * near[-1], stand_in.tb_lineno) if near else stand_in
