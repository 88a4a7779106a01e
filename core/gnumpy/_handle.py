"""What a gnumpy array holds, and how it keeps gnumpy's rules of aliasing without copying.

A transpose is a copy, but it is made only if that would show: until then it is a *loan*, a view of its source's
memory. A write to either side first gives the loan memory of its own. Likewise, an array is put in C order only
when it is about to be aliased.
"""

from __future__ import annotations

from typing import Any, ClassVar, Self
from weakref import ref

import garray as ga

_new = object.__new__


class Handle:
    _result_class: ClassVar[type[Any]]
    """The class of every result, even of a subclass's methods. It is `garray`, which is built on this one."""
    _x: ga.garray
    _loans: set[ref[Handle]] | None = None
    """The loans of the memory that `_x` views. Aliases and loans share one set; None if there never were any."""
    _is_loan = False
    _is_aliased = False
    _is_truth = False
    """Whether it is the untouched result of a comparison, which may be meant as a mask."""

    @classmethod
    def _wrap(cls, x: ga.garray) -> Self:
        """A gnumpy array for `x`, which nothing else may refer to or view."""
        array = _new(cls._result_class)
        array._x = x
        return array

    @classmethod
    def _truth(cls, flags: ga.garray, like: ga.garray) -> Self:
        """Bools as 1.0 and 0.0."""
        array = cls._wrap(flags.astype(like.dtype))
        array._is_truth = True
        return array

    def _lend(self, view: ga.garray) -> Self:
        """An array that behaves as a copy of `view`, which is a view of `_x`."""
        loans = self._loans
        if loans is None:
            loans = self._loans = set()
        loan = self._wrap(view)
        loan._loans, loan._is_loan = loans, True
        loans.add(ref(loan, loans.discard))
        return loan

    def _shareable(self) -> ga.garray:
        """`_x`, made this array's own, writeable and in C order, so that reshapes and rows of it are views."""
        if not self._is_aliased:
            x = ga.array(self._x, order="C") if self._is_loan else ga.asarray(self._x, order="C")
            if x is not self._x:
                self._move_to(x)
            self._is_truth = False
        return self._x

    def _alias(self, view: ga.garray) -> Self:
        """An array that shares memory with this one. `view` is a view of `_shareable()`."""
        if self._loans is None:
            self._loans = set()
        alias = self._wrap(view)
        alias._loans = self._loans
        self._is_aliased = alias._is_aliased = True
        return alias

    def _writeable(self) -> ga.garray:
        """`_x`, once no write to it can show in an array that is meant to be a copy."""
        self._is_truth = False
        if self._is_loan or not self._x.shape:
            self._shareable()
        for reference in tuple(self._loans or ()):
            if (loan := reference()) is not None:
                loan._shareable()
        return self._x

    def _move_to(self, x: ga.garray) -> None:
        if self._is_loan and self._loans:
            self._loans.discard(ref(self))
        self._x, self._loans, self._is_loan = x, None, False
