"""Random numbers, made on the device."""

from garray.random._generator import Generator

default_rng = Generator
_global = Generator()
seed, random, rand, randn = _global.seed, _global.random, _global.rand, _global.randn
uniform, normal, standard_normal = _global.uniform, _global.normal, _global.standard_normal
