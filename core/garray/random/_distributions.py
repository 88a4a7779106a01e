"""The methods that `Generator` and `RandomState` share."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import asnumpy
from garray._functions.mathematical.elementary import sqrt
from garray.random import _compound as compound, _continuous as continuous, _discrete as discrete
from garray.random._compound import Joint, is_huge, is_near_one
from garray.random._hosted import drawn_on_host, unless_numpys
from garray.random._sampler import Size
from garray.random._stream import NAME, Stream


@unless_numpys
class Distributions:
    """Parameters broadcast. Floats have the default precision, or double if an array among the parameters has."""

    _numpys: Any = None
    """The NumPy generator that makes the draws, if this one was made from a bit generator."""
    _kind: Any

    def __init__(self, seed: Any = None) -> None:
        self._use(seed)

    def _use(self, source: Any) -> None:
        named = isinstance(source, np.random.BitGenerator)
        vars(self).pop("_numpys", None)
        if named:
            self._numpys = self._kind(source)
        self._stream = source if isinstance(source, Stream) else Stream(0 if named else source)

    def __repr__(self) -> str:
        return str(self._numpys or f"{self._kind.__name__}({NAME})")

    # Checkpoints outlive releases, so the state names no private class. A dict, so that it can gain keys.
    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_stream": self._stream.saved()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _stream=Stream.resumed(*state["_stream"]))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> garray:
        """Normal, with mean `loc` and standard deviation `scale`."""
        return continuous.NORMAL.draw(self._stream, size, loc, scale)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Size = None) -> garray:
        """The exponential of a normal variate."""
        return continuous.LOGNORMAL.draw(self._stream, size, mean, sigma)

    def exponential(self, scale: Any = 1.0, size: Size = None) -> garray:
        """Exponential, with mean `scale`."""
        return continuous.EXPONENTIAL.draw(self._stream, size, scale)

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> garray:
        """Double exponential."""
        return continuous.LAPLACE.draw(self._stream, size, loc, scale)

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> garray:
        """Logistic."""
        return continuous.LOGISTIC.draw(self._stream, size, loc, scale)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> garray:
        """Gumbel, the limit of maxima."""
        return continuous.GUMBEL.draw(self._stream, size, loc, scale)

    def rayleigh(self, scale: Any = 1.0, size: Size = None) -> garray:
        """Rayleigh, with mode `scale`."""
        return continuous.RAYLEIGH.draw(self._stream, size, scale)

    def weibull(self, a: Any, size: Size = None) -> garray:
        """Weibull, with shape `a`."""
        return continuous.WEIBULL.draw(self._stream, size, a)

    def pareto(self, a: Any, size: Size = None) -> garray:
        """Pareto of the second kind, which starts at 0."""
        return continuous.PARETO.draw(self._stream, size, a)

    def power(self, a: Any, size: Size = None) -> garray:
        """On [0, 1], with density `a * x**(a - 1)`."""
        return continuous.POWER.draw(self._stream, size, a)

    def triangular(self, left: Any, mode: Any, right: Any, size: Size = None) -> garray:
        """Triangular."""
        return continuous.TRIANGULAR.draw(self._stream, size, left, mode, right)

    def wald(self, mean: Any, scale: Any, size: Size = None) -> garray:
        """Inverse Gaussian."""
        return continuous.WALD.draw(self._stream, size, mean, scale)

    def vonmises(self, mu: Any, kappa: Any, size: Size = None) -> garray:
        """Von Mises, on [-pi, pi]."""
        return continuous.VONMISES.draw(self._stream, size, mu, kappa)

    def standard_cauchy(self, size: Size = None) -> garray:
        """Cauchy, with median 0 and quartiles at -1 and 1."""
        return continuous.STANDARD_CAUCHY.draw(self._stream, size)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Size = None) -> garray:
        """Gamma, with mean `shape * scale`."""
        return continuous.GAMMA.draw(self._stream, size, shape, scale)

    def chisquare(self, df: Any, size: Size = None) -> garray:
        """Chi-square, with `df` degrees of freedom."""
        return continuous.CHISQUARE.draw(self._stream, size, df)

    def geometric(self, p: Any, size: Size = None) -> garray:
        """How many trials the first success takes."""
        return discrete.GEOMETRIC.draw(self._stream, size, p)

    def logseries(self, p: Any, size: Size = None) -> garray:
        """Logarithmic series."""
        return Joint(self._stream, size, p).widened(is_near_one(p)).draw(discrete.LOGSERIES, p)

    def zipf(self, a: Any, size: Size = None) -> garray:
        """Zipf, with probabilities in proportion to `k**-a`."""
        return discrete.ZIPF.draw(self._stream, size, a)

    def beta(self, a: Any, b: Any, size: Size = None) -> garray:
        """Beta, with mean `a / (a + b)`."""
        return continuous.BETA.draw(self._stream, size, a, b)

    def standard_t(self, df: Any, size: Size = None) -> garray:
        """Student's t, with `df` degrees of freedom."""
        joint = Joint(self._stream, size, df)
        return joint.draw(continuous.STANDARD_NORMAL) * sqrt(joint.on_device(df) / joint.draw(continuous.CHISQUARE, df))

    def f(self, dfnum: Any, dfden: Any, size: Size = None) -> garray:
        """Fisher's F."""
        joint = Joint(self._stream, size, dfnum, dfden)
        above, below = (joint.draw(continuous.CHISQUARE, df) / joint.on_device(df) for df in (dfnum, dfden))
        return above / below

    def noncentral_chisquare(self, df: Any, nonc: Any, size: Size = None) -> garray:
        """Noncentral chi-square, with mean `df + nonc`."""
        return Joint(self._stream, size, df, nonc).noncentral_chisquare(df, nonc)

    def noncentral_f(self, dfnum: Any, dfden: Any, nonc: Any, size: Size = None) -> garray:
        """Noncentral F."""
        joint = Joint(self._stream, size, dfnum, dfden, nonc)
        above = joint.noncentral_chisquare(dfnum, nonc) / joint.on_device(dfnum)
        return above / (joint.draw(continuous.CHISQUARE, dfden) / joint.on_device(dfden))

    def poisson(self, lam: Any = 1.0, size: Size = None) -> garray:
        """Poisson, with mean `lam`."""
        return Joint(self._stream, size, lam).widened(is_huge(lam)).poisson(lam)

    def binomial(self, n: Any, p: Any, size: Size = None) -> garray:
        """How many of `n` trials succeed."""
        return Joint(self._stream, size, n, p).widened(is_huge(n) or is_near_one(p)).binomial(n, p)

    def negative_binomial(self, n: Any, p: Any, size: Size = None) -> garray:
        """How many trials fail before `n` succeed."""
        joint = Joint(self._stream, size, n, p).widened(is_huge(n, over=p) or is_near_one(p))
        return joint.poisson(joint.draw(continuous.NEGATIVE_BINOMIAL_PART, n, p))

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Size = None) -> garray:
        """How many of `nsample` items, drawn without replacement, are good. The host draws it."""
        return drawn_on_host(self._stream.on_host().hypergeometric, (ngood, nbad, nsample, size), {})

    def multinomial(self, n: Any, pvals: Any, size: Size = None) -> garray:
        """How many of `n` trials fall in each category. The last takes whatever probability the others leave."""
        return compound.multinomial(self._stream, n, pvals, size)

    def dirichlet(self, alpha: Any, size: Size = None) -> garray:
        """Dirichlet: shares that sum to 1 along the last axis."""
        return compound.dirichlet(self._stream, alpha, size)

    def bytes(self, length: int) -> bytes:
        """Random bytes, on the host."""
        length = operator.index(length)
        if length < 0:
            raise ValueError("negative dimensions are not allowed")
        return asnumpy(discrete.BITS.draw(self._stream, -(-length // 8))).astype("<u8").tobytes()[:length]
