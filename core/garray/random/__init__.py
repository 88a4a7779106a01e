"""Random numbers, made on the device, with the interface of `numpy.random`.

One seed gives one stream of bits on every backend. It is not NumPy's stream.
"""

import typing as _typing

import numpy as _np
from numpy.random import SeedSequence

from garray.random._generator import Generator, RandomState, default_rng

__all__ = [
    "Generator", "RandomState", "SeedSequence", "default_rng", "seed", "get_state", "set_state", "rand", "randn",
    "randint", "random", "random_sample", "uniform", "bytes", "choice", "permutation", "shuffle", "beta", "binomial",
    "chisquare", "dirichlet", "exponential", "f", "gamma", "geometric", "gumbel", "laplace", "logistic", "lognormal",
    "logseries", "multinomial", "multivariate_normal", "negative_binomial", "noncentral_chisquare", "noncentral_f",
    "normal", "pareto", "poisson", "power", "rayleigh", "standard_cauchy", "standard_exponential", "standard_gamma",
    "standard_normal", "standard_t", "triangular", "vonmises", "wald", "weibull", "zipf", "ranf", "sample",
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

if not _typing.TYPE_CHECKING:  # type checkers would take this for leave to use any name

    def __getattr__(name):
        message = f"module 'garray.random' has no attribute {name!r}"
        if name in _np.random.__all__:
            message = (
                f"garray.random does not have NumPy's {name!r}. default_rng(seed) makes a generator; for what that "
                "lacks, draw with numpy.random on the host and upload with garray.asarray."
            )
        raise AttributeError(message, name=name)
