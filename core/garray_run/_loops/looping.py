"""The turns of a `for` or a `while`."""

from __future__ import annotations

import ast
import functools
from collections.abc import Sequence
from typing import Any

from garray_run._loops import sequences
from garray_run._loops.bursts import Burst, Irregular, Line
from garray_run._loops.code import Code, Label
from garray_run._loops.frames import Chain, Frame
from garray_run._loops.knowledge import Slot
from garray_run._loops.lowering import state_of
from garray_run._loops.values import (
    INT,
    Value,
    literal,
)

_TURN, _TURNS = 30, 8
"""The nanoseconds that Python takes to begin a turn, and how many turns a loop is taken to have."""
_BURST_TRIES, _SHORTEST_BURST = 3, 6


class Looping:
    """A `while` has been lowered to `while True`. A `for` has its sequence in a variable already.

    `chain` is what follows a turn. It is None for the loop that is compiled, whose own form goes on with it.
    """

    def __init__(self, translator: Any, node: ast.For | ast.While, chain: Chain, broken: Label) -> None:
        self._translator, self._node, self._chain, self._broken = translator, node, chain, broken
        self._code: Code = translator.code
        self._frame: Frame = translator.frame
        self._key = self._frame.key, node
        self._sequence, self._position = state_of(node)

    def write(self) -> None:
        code, is_counted = self._code, isinstance(self._node, ast.For)
        if is_counted:
            self._translator.bind(self._position, literal(0))
        tries = code.variable("i64", str(_BURST_TRIES))

        def turn() -> None:
            calls_out, stored, gain = code.calls_out, len(code.stored), code.gain
            if is_counted:
                code.jump_if(f"{self._turns_left()} <= 0", done)
            self._turn()
            if is_counted and code.calls_out == calls_out and (self._key, "irregular") not in code.known.flags:
                left = code.variable("i64", self._turns_left())
                burst = functools.partial(self._burst, left, code.stored[stored:], (code.gain - gain) / code.weight)
                is_worth_it = f"{tries} && {left} >= {_SHORTEST_BURST}"
                code.choose(is_worth_it, lambda: code.line(f"{tries} -= !{burst()};"), lambda: None)

        self._translator.mark(None, self._node, self._chain)
        with code.until() as done:
            code.repeat(self._key, turn, _TURNS)

    def _turns_left(self) -> str:
        sequence, position = map(self._translator.read, (self._sequence, self._position))
        length = self._code.cases(lambda x: Value(INT, sequences.length_of(x)), sequence)
        return f"{length.word} - {position.word}"

    def _turn(self) -> None:
        code, translator, frame, node, then = self._code, self._translator, self._frame, self._node, self._frame.chain
        code.saves(_TURN)
        if isinstance(node, ast.For):
            translator.mark(None, node, self._chain)
            sequence, at = map(translator.read, (self._sequence, self._position))
            translator.assign(node.target, code.cases(lambda x: sequences.item_at(code, node, x, at.word), sequence))
            translator.bind(self._position, code.value(INT, f"{at.word} + 1"))
        with code.until() as again:
            frame.loops.append((again, self._broken))
            try:
                frame.chain = self._chain
                translator.block(node.body)
            finally:
                frame.chain = then
                frame.loops.pop()

    def _burst(self, left: str, assigned: Sequence[Slot], cost: float) -> str:
        """It follows a turn that has been taken with all its checks, which has also settled the types."""
        code, position = self._code, self._frame.variables[self._position]
        first, ways_out = code.copied(code.load(position)), (self._broken, self._frame.end)

        def turn(burst: Burst) -> bool:
            jumps = [len(label.arrivals) for label in ways_out]
            burst.values[position] = Value(INT, burst.along(Line(first.word, "1"), code.variable))
            self._turn()
            return jumps != [len(label.arrivals) for label in ways_out]

        try:
            return code.in_burst((self._key, "burst"), left, assigned, turn, cost)
        except Irregular:
            code.known.flag((self._key, "irregular"))
            return "0"
