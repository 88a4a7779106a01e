"""Views, joining, splitting, repeating and padding."""

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree
from garray_conformance.suite.functions.cases import INPUTS, each, same_error, same_result, same_view


@each(
    lambda xp, t: (xp.reshape(t, (4, -1)), t.reshape(6, 4), t.reshape(-1), xp.reshape(t, 24, copy=True)),
    lambda xp, m: (m.T.reshape(12), m.T.reshape(2, 2, 3), m.reshape(4, 3, order="F"), m.T.reshape(2, 6, order="A")),
    lambda xp, m: [xp.ravel(x, order) for x in (m, m.T, m[:, ::2], m[::-1]) for order in "CFAK"],
    lambda xp, m: (m.flatten(), m.T.flatten("F"), m.ravel(), m.copy()),
    lambda xp, t: (xp.transpose(t), t.T, t.mT, t.transpose(1, 0, -1), xp.permute_dims(t, (2, 0, 1)), t.transpose()),
    lambda xp, t: (xp.matrix_transpose(t), xp.swapaxes(t, 0, -1), xp.moveaxis(t, (0, 1), (-1, 0))),
    lambda xp, t: [xp.rollaxis(t, axis, start) for axis in (0, 2) for start in (-1, 0, 1, 3)],
    lambda xp, m: (xp.expand_dims(m, 1), xp.expand_dims(m.T, (0, -1)), xp.squeeze(m[:1]), m[:1, :1].squeeze(1)),
    lambda xp, zero_d, v: (xp.atleast_1d(zero_d), xp.atleast_2d(zero_d, v), xp.atleast_3d(zero_d, v, v[None])),
    lambda xp, v, m: (xp.broadcast_to(v, (2, 6)), xp.broadcast_arrays(v[:4], m, 1)),
    lambda xp, m: (xp.flip(m), xp.flip(m, -1), xp.fliplr(m), xp.flipud(m), [xp.rot90(m, k) for k in range(-1, 3)]),
    lambda xp, v: (xp.split(v, 3), xp.split(v, [1, 4, 9]), xp.array_split(v, 4), xp.unstack(v)),
    lambda xp, t: (xp.hsplit(t, 3), xp.vsplit(t, 2), xp.dsplit(t, [1]), xp.unstack(t, axis=1)),
    lambda xp, v: (xp.concatenate([v]), xp.block(v), xp.tile(v, 1), xp.repeat(v, 1), xp.roll(v, 0), xp.resize(v, 6)),
    lambda xp, v: (xp.trim_zeros(v[2:]), xp.trim_zeros(v[:3], "f"), xp.trim_zeros(v[2:3])),
    lambda xp, v: xp.lib.stride_tricks.sliding_window_view(v, 3),
    lambda xp, m: [xp.lib.stride_tricks.sliding_window_view(m.T, *args) for args in [((2, 2),), (2, -1)]],
    lambda xp, v: xp.lib.stride_tricks.as_strided(v[2:], (2, 3), (-8, 4)),
)
def test_aliasing(program):
    same_view(program)


@each(
    lambda xp, m: (xp.shape(m), xp.ndim(m), xp.size(m), xp.size(m, 1), xp.shape([[1, 2]]), xp.ndim(3)),
    lambda xp: xp.broadcast_shapes((2, 1), 3, ()),
    lambda xp, none: (none.reshape(3, 0, 5), none.reshape(-1), none.T, xp.roll(none, 1), xp.tile(none, 2)),
    lambda xp, m: (xp.concatenate([m, m[:1]]), xp.concat([m, m[:, :1]], axis=-1), xp.concatenate([m, m.T], None)),
    lambda xp, v, none: (xp.concatenate([none, v[None, :3]]), xp.concatenate(v.reshape(2, 3))),
    lambda xp, i: xp.concatenate([i, [1.5]]),
    lambda xp, v, m: (xp.stack([v, v + 1]), xp.stack([m, -m], -1), xp.stack([v[0], v[1]])),
    lambda xp, v, m: (xp.vstack([m, v[:4]]), xp.hstack([v, v[0]]), xp.hstack([m, m]), xp.dstack([v, v])),
    lambda xp, v, m: (xp.column_stack([v[:3], m]), xp.append(m, v), xp.append(m, m, 0)),
    lambda xp, m: xp.block([[m, m[:, :1]], [m[0], m[0, 0]]]),
    lambda xp, v, m: (xp.tile(v, 2), xp.tile(v, (2, 1)), xp.tile(m.T, 2), xp.tile(v, 0)),
    lambda xp, m: (xp.repeat(m, 2), m.repeat(2, 0), xp.repeat(m, [1, 0, 3], 0), xp.repeat(m[0, 0], 2)),
    lambda xp, v, i: xp.repeat(v, i),
    lambda xp, v, none: (xp.resize(v, (3, 5)), xp.resize(v, 2), xp.resize(none, 2)),
    lambda xp, v, m: (xp.roll(v, 2), xp.roll(v, -13), xp.roll(m, 1), xp.roll(m, 1, 1), xp.roll(m, (1, -2), (1, 0))),
    lambda xp, t: (xp.roll(t, 1, (0, 2)), xp.roll(t, (1, 2), 2)),
    lambda xp, v, i: (xp.delete(v, -2), xp.delete(v, i), xp.delete(v, slice(1, None, 2)), xp.delete(v, v > 2)),
    lambda xp, m: (xp.delete(m, [0, -1], 1), xp.delete(m, [])),
    lambda xp, v: (xp.insert(v, 2, 9), xp.insert(v, [4, -5, 4], [7, 8, 9]), xp.insert(v, 6, [1, 2])),
    lambda xp, m: (xp.insert(m, 1, [7, 8, 9], 1), xp.insert(m, [1], [7, 8], 1), xp.insert(m, slice(0, 2), 5, 0)),
    lambda xp, v, m: (xp.pad(v, 2), xp.pad(m, ((1, 0), (2, 3)), constant_values=((1, 2), (3, 4))), xp.pad(m, {1: 2})),
    lambda xp, m, none: (xp.pad(m, 1, "empty")[1:-1, 1:-1], xp.pad(none, ((0, 0), (1, 1)), "edge"), xp.pad(none, 1)),
    lambda xp, v: xp.pad(v, 1, lambda line, width, axis, options: line[: width[0]].fill(options["x"]), x=9),
    lambda xp, v: [xp.shares_memory(v[::2], x) for x in (v, v[1::2], v[4:], v + 0, v[0], v[:0])],
    lambda xp, v: [xp.may_share_memory(v[:3:2], x) for x in (v, v[1::2], v[3:], v + 0, [1])],
    lambda xp, m: (xp.isfortran(m), xp.isfortran(m.T)),
    lambda xp, m: (xp.packbits(m > 1), xp.packbits(m > 1, 0, "little")),
    lambda xp, m: [xp.packbits((xp.tile(m, 3).ravel() > 1)[k : k + n]) for k, n in [(0, 0), (0, 16), (3, 16), (8, 9)]],
    lambda xp, i: [xp.unpackbits(i.astype(xp.uint8).reshape(2, 3), 0, count) for count in (None, -3, 20)],
    lambda xp, m: (xp.apply_along_axis(xp.sum, 0, m), xp.apply_along_axis(xp.diag, 0, m)),
    lambda xp, t: xp.apply_over_axes(xp.sum, t, (0, -1)),
    lambda xp, v: (xp.piecewise(v, [v < 0, v > 2.5], [abs, 9, lambda x: 2 * x]), xp.piecewise(v, v > 0, [1])),
)
def test_result(program):
    same_result(program)


def test_concatenate_into_one_of_its_inputs_reads_old_values():
    x = ga.arange(6)
    assert ga.concatenate([x[2:], x[:2]], out=x) is x
    assert x.tolist() == [2, 3, 4, 5, 0, 1]


PADS = [
    *((mode, {}) for mode in ("edge", "wrap", "reflect", "symmetric", "maximum", "minimum", "mean", "median")),
    ("reflect", {"reflect_type": "odd"}),
    ("symmetric", {"reflect_type": "odd"}),
    ("mean", {"stat_length": (2, 3)}),
    ("linear_ramp", {"end_values": (5, -4)}),
]


@pytest.mark.parametrize(("mode", "options"), PADS)
def test_pad(mode, options):
    agree(lambda xp, v: xp.pad(v, (2, 13), mode, **options), INPUTS["v"], rtol=1e-6, atol=1e-6)


@pytest.mark.thorough
@pytest.mark.parametrize(("mode", "options"), PADS)
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_pad_each_axis(mode, options, dtype):
    for x in (INPUTS["m"].astype(dtype), INPUTS["m"][:1].astype(dtype)):
        agree(lambda xp, m: xp.pad(m, ((8, 1), (0, 4)), mode, **options), x, rtol=1e-6, atol=1e-6)


@pytest.mark.thorough
@pytest.mark.parametrize("order", "CF")
def test_large_arrays_are_joined_along_their_innermost_axis(order):
    def program(xp, x):
        flat = x.ravel()
        joined = xp.concatenate([x, x[:, :1] + 1, x.astype(np.int16)], axis=1)
        return xp.stack([flat, -flat, flat * 2], -1), joined, joined.flags.c_contiguous, joined.flags.f_contiguous

    agree(program, np.asarray(np.random.default_rng(0).integers(-999, 999, (2**20 + 1, 2)), np.float32, order=order))


@pytest.mark.parametrize(("shape", "strides"), [((7,), (4,)), ((2,), (-4,)), ((2, 3), (16, 4)), ((2,), (2,))])
def test_as_strided_refuses_a_view_outside_the_memory(shape, strides):
    with pytest.raises(ValueError, match="strides"):
        ga.as_strided(ga.asarray(INPUTS["v"]), shape, strides)


def test_view_that_overlaps_itself_is_read_only():
    x = ga.asarray(INPUTS["v"])
    assert ga.as_strided(x, (2, 3), (12, 4)).flags.writeable
    assert not ga.as_strided(x, (2, 3), (8, 4)).flags.writeable
    with pytest.raises(ValueError, match="overlap"):
        ga.sliding_window_view(x, 2, writeable=True)


@each(
    lambda xp, m: m.reshape(5, -1),
    lambda xp, m: m.reshape(-1, -1),
    lambda xp, m: m.reshape(2.0, 6),
    lambda xp, m: m.T.reshape(12, copy=False),
    lambda xp, m: m.transpose(0, 0),
    lambda xp, m: m.swapaxes(0, 2),
    lambda xp, m: m.squeeze(0),
    lambda xp, m: xp.expand_dims(m, 3),
    lambda xp, v: v.mT,
    lambda xp, v: xp.fliplr(v),
    lambda xp, v: xp.broadcast_to(v, (6, 2)),
    lambda xp, v: xp.broadcast_to(v, (2, 6)).fill(1),
    lambda xp: xp.concatenate([]),
    lambda xp, v, m: xp.concatenate([v, m]),
    lambda xp, m: xp.concatenate([m, m.T]),
    lambda xp, v: xp.concatenate([v, v], dtype=int),
    lambda xp, v: xp.stack([v, v[1:]]),
    lambda xp, v: xp.vstack(x for x in (v, v)),
    lambda xp, v: xp.block([[v], v]),
    lambda xp, v: xp.split(v, 4),
    lambda xp, v, i: xp.repeat(v, -i),
    lambda xp, v: xp.repeat(v, [1, 2]),
    lambda xp, v: xp.delete(v, [6]),
    lambda xp, v: xp.insert(v, 7, 0),
    lambda xp, v: xp.pad(v, -1),
    lambda xp, v: xp.pad(v, 1.0),
    lambda xp, v: xp.pad(v, 1, "mirror"),
    lambda xp, v: xp.pad(v, 1, "edge", constant_values=1),
    lambda xp, none: xp.pad(none, 1, "wrap"),
    lambda xp, v: xp.lib.stride_tricks.sliding_window_view(v, 7),
)
def test_error(program):
    same_error(program)
