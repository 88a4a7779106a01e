"""What a function can say about its own gradient: `stop_gradient`, `custom_vjp` and `checkpoint`."""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

import garray as ga
from garray._gradients import composed, engine
from garray._gradients.calls import Call, Rule, Shares
from garray._gradients.passes import flipped
from garray._gradients.recording import Recording, in_progress, recording_of
from garray._gradients.residuals import Residual
from garray._gradients.slopes import adjoint_dtype
from garray._gradients.trees import leaves_like, leaves_of, with_leaves

Array = ga.garray
_P = ParamSpec("_P")
_T = TypeVar("_T")

_stopped = engine.Elementwise(composed.STOP, lambda x: x)


def stop_gradient(x: _T) -> _T:
    """The same values, as constants: a copy of each garray in a tree, through which no gradient passes."""
    return with_leaves(x, [_constant(leaf) if isinstance(leaf, Array) else leaf for leaf in leaves_of(x)])


def _constant(x: Array) -> Array:
    if ga.isscalar(x):
        return _stopped(x) if recording_of([x]) else x
    return _stopped(x, out=ga.empty_like(x))


def checkpoint(f: Callable[_P, _T]) -> Callable[_P, _T]:
    """`f`, except that a gradient keeps only what it starts from, and does its work again for the rest."""

    @functools.wraps(f)
    def checkpointed(*args: _P.args, **options: _P.kwargs) -> _T:
        recordings = in_progress.get()
        if len(recordings) != 1:  # an outer gradient would keep all that the inner one did again
            return f(*args, **options)
        with recordings[0].checkpoint():
            return f(*args, **options)

    return checkpointed


class custom_vjp:
    """A function whose gradient is given by `defvjp`. The arguments at `nondiff_argnums` are constants of any type."""

    def __init__(self, function: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, function)
        self._function, self._constants = function, sorted(nondiff_argnums)
        self._name = getattr(function, "__name__", "a function with a custom_vjp")
        self._rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, forward: Callable[..., Any], backward: Callable[..., Any]) -> None:
        """`forward(*arguments)` returns `(value, residuals)`.

        `backward(*constants, residuals, cotangent)` returns a tuple with a gradient, or None, for each other argument.
        """
        self._rules = forward, backward

    def __call__(self, *args: Any, **options: Any) -> Any:
        recording = recording_of(_arrays_in((args, options))) if engine.observers() else None
        if recording is None:
            return self._function(*args, **options)
        if self._rules is None:
            raise TypeError(f"{self._name} has no gradient until its defvjp is called.")
        args = self._by_position(args, options)
        constants = [args[place] for place in self._constants]
        if any(map(recording.variable_of, _arrays_in(constants))):
            raise TypeError(f"{self._name} got a differentiated value among its nondiff_argnums. See stop_gradient.")
        return self._differentiated(recording, args, constants, *self._rules)

    def _by_position(self, args: tuple[Any, ...], options: dict[str, Any]) -> tuple[Any, ...]:
        bound = inspect.signature(self._function).bind(*args, **options)
        bound.apply_defaults()
        if bound.kwargs:
            raise TypeError(f"{self._name} has a custom_vjp, so it cannot have keyword-only arguments.")
        return bound.args

    def _differentiated(
        self,
        recording: Recording,
        args: tuple[Any, ...],
        constants: Sequence[Any],
        forward: Callable[..., Any],
        backward: Callable[..., Any],
    ) -> Any:
        varying = tuple([x for place, x in enumerate(args) if place not in self._constants])
        leaves = leaves_of(varying)
        inputs = {k: x for k, x in enumerate(leaves) if isinstance(x, Array) and recording.variable_of(x)}
        copies = {k: engine.copied(x) for k, x in inputs.items()}
        for copy in copies.values():
            recording.hold_constant(copy)
        counts = [*map(engine.write_count, copies.values())]
        given = iter(with_leaves(varying, [copies.get(k, x) for k, x in enumerate(leaves)]))
        value, residuals = forward(*[x if place in self._constants else next(given) for place, x in enumerate(args)])
        if counts != [*map(engine.write_count, copies.values())]:
            raise TypeError(f"{self._name} has a custom_vjp, so it must return new arrays and write to no argument.")
        if any(map(recording.variable_of, _arrays_in((value, residuals)))):
            raise TypeError(
                f"{self._name} uses a differentiated value that is not among its arguments. Pass it as one."
            )

        device = next(iter(inputs.values())).device
        results = [engine.copied(x if isinstance(x, Array) else ga.asarray(x, device=device)) for x in leaves_of(value)]
        kept = [recording.keeper.keep(x) if isinstance(x, Array) else x for x in leaves_of(residuals)]
        outline = _Outlines(_hollow(varying), _hollow(value), _hollow(residuals))
        models, places, name = [(x.shape, x.dtype) for x in results], list(inputs), self._name

        def pullback(call: Call, *adjoints: Array | None) -> Shares:
            found = iter(adjoints)
            cotangents = [
                _cotangent(next(found) if dtype.kind in "fc" else None, shape, dtype, device) for shape, dtype in models
            ]
            # They are copies, since `backward` may write to them.
            held = with_leaves(
                outline.residuals, [engine.copied(x.array) if isinstance(x, Residual) else x for x in kept]
            )
            returned = backward(*constants, held, with_leaves(outline.value, cotangents))
            shares = leaves_like(outline.arguments, returned, f"The result of the backward function of {name}")
            return [_share(shares[k], layout, device, name) for k, layout in zip(places, call.layouts)]

        recording.note_call(Rule(pullback), (), list(inputs.values()), results)
        return with_leaves(value, results)


class _Outlines(NamedTuple):
    """Trees that hold no arrays."""

    arguments: Any
    value: Any
    residuals: Any


def _hollow(tree: Any) -> Any:
    return with_leaves(tree, itertools.repeat(0))


def _arrays_in(tree: Any) -> list[Array]:
    return [leaf for leaf in leaves_of(tree) if isinstance(leaf, Array)]


def _cotangent(g: Array | None, shape: tuple[int, ...], dtype: engine.DType, device: ga.Device) -> Array:
    return ga.zeros(shape, dtype, device=device) if g is None else flipped(g).astype(dtype, order="C")


def _share(given: Any, layout: engine.Layout, device: ga.Device, name: str) -> Array | None:
    if given is None:
        return None
    share = ga.array(given, adjoint_dtype(layout.dtype), device=device)
    if share.shape != layout.shape:
        raise ValueError(
            f"The backward function of {name} gave a gradient of shape {share.shape} for an argument of {layout.shape}."
        )
    return flipped(share)
