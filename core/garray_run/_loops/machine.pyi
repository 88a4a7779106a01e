from collections.abc import Sequence
from typing import Any

LIBM: dict[str, int]
LAYOUT: dict[str, int]
REFUSED: int
COMPARE_STRINGS: int

def loop_of(ufunc: Any, place: int) -> tuple[int, int]: ...
def dot_of(dtype: Any) -> int: ...
def throw(error: BaseException) -> None: ...

class Guard:
    def __init__(self, key: Any, layouts: Sequence[Any], takes_anything: bool) -> None: ...

class Program:
    constants: Any
    inputs: list[Any]
    globals: list[Any]
    guards: list[Guard]
    calls: list[Any]
    places: list[Any]
    statements: list[Any]
    roots: list[int]
    records: list[Any]
    layouts: list[Any]
    names: frozenset[str]
    is_losing: bool
    def __init__(self, types: Sequence[Any], words: int, values: int, helpers: Any) -> None: ...
    def load(self, library: Any, address: int, constants: Sequence[int]) -> None: ...
    def enter(self, values: tuple[Any, ...], variables: dict[str, Any] | None) -> Run: ...

class Run:
    exit: int
    outcome: int
    large: int
    result: Any
    error: BaseException | None
    missed: tuple[Any, Any] | None
    def value(self, offset: int) -> Any: ...
    def pop(self, site: int, unbound: Sequence[int]) -> None: ...
    def release(self) -> None: ...
