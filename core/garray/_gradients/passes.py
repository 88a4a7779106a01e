"""One forward pass over arrays, and backward passes from it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import garray as ga
from garray._gradients import engine, replays
from garray._gradients.adjoints import Adjoints, Variable, distinct_part, laid_out
from garray._gradients.engine import Layout
from garray._gradients.recording import Recording, Step

Array = ga.garray


def flipped(g: Array) -> Array:
    """JAX's cotangent of a complex number is the conjugate of our adjoint."""
    return g.conj() if g.dtype.kind == "c" else g


class Pass:
    """`function` takes a list of arrays, and returns a list of results and anything else."""

    def __init__(
        self, function: Callable[[list[Array]], tuple[list[Array], Any]], arrays: Sequence[Array], lasting: bool
    ) -> None:
        """A `lasting` pass can be taken backward many times, whatever is written meanwhile."""
        recording = Recording()
        with recording.watching(arrays):
            # A copy tells a use of the argument from a use of the same array as a constant.
            copies = [*map(engine.copied, arrays)]
            for copy, x in zip(copies, arrays):
                if not engine.locate(x)[1].writeable:
                    copy.flags.writeable = False
            self._inputs = [(recording.differentiate_by(x), engine.locate(x)[1]) for x in copies]
            counts = [*map(engine.write_count, copies)]
            self.results, self.other = function(copies)
            self._outputs = [(recording.variable_of(x), *engine.locate(x)[1:]) for x in self.results]
            self.written = {k: x for k, (x, n) in enumerate(zip(copies, counts)) if engine.write_count(x) != n}
            """The arguments that the function wrote to, as it left them."""
        if lasting:
            recording.store.copy_all()
        self._steps, self._lasting = recording.steps, lasting

    def backward(self, cotangents: Sequence[Array | None]) -> list[Array]:
        steps, outputs, seeds = self._steps[:] if self._lasting else self._steps, [], []
        for (variable, layout, offset), g in zip(self._outputs, cotangents):
            if variable is not None and g is not None:
                outputs.append((variable, layout, offset))
                seeds.append(g)
        ends = [*outputs, *[(variable, layout, 0) for variable, layout in self._inputs]]
        return replays.backward(lambda: self._take(steps, outputs, seeds), steps, ends, seeds)

    def _take(
        self, steps: list[Step], outputs: Sequence[tuple[Variable, Layout, int]], seeds: Sequence[Array]
    ) -> list[Array]:
        adjoints = Adjoints()
        for (variable, layout, offset), g in zip(outputs, seeds):
            adjoints.add(variable, layout, offset, flipped(g).astype(distinct_part(layout)[0].dtype))
        while steps:  # each step's residuals are freed as it is done
            steps.pop()(adjoints)
        gradients, seen = [], set()
        for variable, layout in self._inputs:
            if variable in adjoints:
                g = laid_out(flipped(adjoints.pop(variable).read(distinct_part(layout)[0], 0)), layout)
                storage, _, offset = engine.locate(g)
                if storage in seen or g.nbytes != storage.nbytes or g.dtype != layout.dtype or not g.ndim:
                    g = g.astype(layout.dtype)
                else:  # nobody else has it
                    g = engine.view(storage, engine.layout(layout.shape, layout.strides, layout.dtype), offset)
                seen.add(storage)
            else:
                g = engine.full(variable.tape, layout.shape, layout.dtype, 0.0)
            gradients.append(g if g.ndim else g[()])
        return gradients
