"""PyTorch under NumPy's names, as far as the workloads need. It is a module because torch.compile sees through one."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import torch
from torch import abs, argmax, argmin, cos, exp, log, mean, sin, sqrt, sum, tan, tanh, where, zeros_like  # noqa: F401

device = torch.device("cpu")
"""Where new tensors go."""


def arange(n: int) -> Any:
    return torch.arange(n, device=device)


def max(x: Any, axis: int, keepdims: bool) -> Any:
    return torch.amax(x, dim=axis, keepdim=keepdims)


def cumsum(x: Any) -> Any:
    return torch.cumsum(x.reshape(-1), dim=0)


def sort(x: Any) -> Any:
    return torch.sort(x).values


def value_and_grad(f: Any, argnums: tuple[int, ...]) -> Any:
    def both(*args: Any) -> Any:
        given = [x.detach().requires_grad_() if place in argnums else x for place, x in enumerate(args)]
        value = f(*given)
        return value.detach(), torch.autograd.grad(value, [given[place] for place in argnums])

    return both


def _add_at(out: Any, indices: Any, values: Any) -> None:
    out.index_add_(0, indices.reshape(-1), values.reshape(-1, *out.shape[1:]))


add = SimpleNamespace(at=_add_at)
