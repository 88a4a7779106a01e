"""Random numbers, made on the device, with the interface of `numpy.random`.

One seed gives one stream of bits on every backend. It is not NumPy's stream, which a generator gives if it is
made from a named bit generator: `Generator(PCG64(seed))` is NumPy's `default_rng(seed)`.
"""

import typing as _typing

from numpy.random import MT19937, PCG64, PCG64DXSM, SFC64, BitGenerator, Philox, SeedSequence, bit_generator, mtrand

from garray.random._generator import Generator, RandomState, default_rng
from garray.random._stream import Stream as _Stream

__all__ = [
    "Generator", "RandomState", "SeedSequence", "default_rng", "seed", "get_state", "set_state", "rand", "randn",
    "randint", "random", "random_sample", "uniform", "bytes", "choice", "permutation", "shuffle", "beta", "binomial",
    "chisquare", "dirichlet", "exponential", "f", "gamma", "geometric", "gumbel", "laplace", "logistic", "lognormal",
    "logseries", "multinomial", "multivariate_normal", "negative_binomial", "noncentral_chisquare", "noncentral_f",
    "normal", "pareto", "poisson", "power", "rayleigh", "standard_cauchy", "standard_exponential", "standard_gamma",
    "standard_normal", "standard_t", "triangular", "vonmises", "wald", "weibull", "zipf", "ranf", "sample",
    "hypergeometric", "random_integers", "get_bit_generator", "set_bit_generator", "BitGenerator", "MT19937", "PCG64",
    "PCG64DXSM", "Philox", "SFC64", "bit_generator", "mtrand",
]  # fmt: skip

_shared = RandomState()

seed = _shared.seed
get_state = _shared.get_state
set_state = _shared.set_state
rand = _shared.rand
randn = _shared.randn
randint = _shared.randint
random = _shared.random
random_sample = _shared.random_sample
uniform = _shared.uniform
bytes = _shared.bytes
choice = _shared.choice
permutation = _shared.permutation
shuffle = _shared.shuffle
beta = _shared.beta
binomial = _shared.binomial
chisquare = _shared.chisquare
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
gumbel = _shared.gumbel
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
logseries = _shared.logseries
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
noncentral_chisquare = _shared.noncentral_chisquare
noncentral_f = _shared.noncentral_f
normal = _shared.normal
pareto = _shared.pareto
poisson = _shared.poisson
power = _shared.power
rayleigh = _shared.rayleigh
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
triangular = _shared.triangular
vonmises = _shared.vonmises
wald = _shared.wald
weibull = _shared.weibull
zipf = _shared.zipf
ranf = sample = random_sample
hypergeometric = _shared.hypergeometric
random_integers = _shared.random_integers


def get_bit_generator() -> _typing.Any:
    """What the module's functions take their bits from."""
    return default_rng(_shared).bit_generator


def set_bit_generator(bitgen: _typing.Any) -> None:
    """Make the module's functions draw from it. With one of NumPy's, they give NumPy's numbers."""
    if not isinstance(bitgen, BitGenerator | _Stream):
        raise TypeError(f"a bit generator is needed, such as PCG64(seed), not {bitgen!r}")
    _shared._use(bitgen)
