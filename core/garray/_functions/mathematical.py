"""Elementwise mathematical functions."""

from __future__ import annotations

from garray._functions.arithmetic import numpy_ufunc

__all__ = ["sin", "cos", "tan", "sqrt", "exp", "log", "tanh"]


sin = numpy_ufunc("sin")
cos = numpy_ufunc("cos")
tan = numpy_ufunc("tan")
sqrt = numpy_ufunc("sqrt")
exp = numpy_ufunc("exp")
log = numpy_ufunc("log")
tanh = numpy_ufunc("tanh")
