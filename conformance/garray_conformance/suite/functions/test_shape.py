"""Views, joining, splitting, repeating and padding."""

from garray_conformance.suite.functions.cases import each, same_effect, same_error, same_result, same_view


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
)
def test_result(program):
    same_result(program)


def _rotate_through_out(xp, v):
    xp.concatenate([v[2:].copy() if xp.__name__ == "numpy" else v[2:], v[:2] + 0], out=v)


@each(_rotate_through_out)
def test_effect(program):
    same_effect(program)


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
)
def test_error(program):
    same_error(program)
