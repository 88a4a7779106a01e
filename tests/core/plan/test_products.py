"""What is launched around a product."""

import numpy as np

import garray as ga

WEIGHTS = np.random.default_rng(0).integers(-3, 4, (256, 256)).astype(np.float32)


def launches_for(program, *hosts):
    arrays = [*map(ga.asarray, hosts)]
    before = ga.stats().launches
    np.testing.assert_array_equal(program(ga, *arrays).get(), program(np, *hosts))
    return ga.stats().launches - before


def layer(xp, x, w, bias):
    return xp.maximum(x @ w + bias, 0)


def test_bias_and_activation_take_one_pass(device):
    assert launches_for(layer, WEIGHTS, WEIGHTS, WEIGHTS[0]) == 2


def test_product_by_a_vector_fuses_where_the_device_asks(device):
    folds = device.info.folded_products <= WEIGHTS.size
    assert launches_for(layer, WEIGHTS[1], WEIGHTS, WEIGHTS[0]) == (1 if folds else 2)
