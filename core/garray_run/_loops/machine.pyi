from collections.abc import Sequence
from typing import Any

LIBM: dict[str, int]
LAYOUT: dict[str, int]
REFUSED: int
COMPARE_STRINGS: int
READ_CHARACTER: int

def loop_of(ufunc: Any, place: int) -> tuple[int, int]: ...
def dot_of(dtype: Any) -> int: ...
def throw(error: BaseException | None) -> None: ...

class Guard:
    def __init__(self, key: Any, layouts: Sequence[Any], takes_anything: bool) -> None: ...

class Variable:
    name: Any
    def __init__(
        self,
        offset: int,
        name: Any,
        guard: Guard,
        is_assigned: bool,
        namespace: dict[str, Any] | None = None,
        builtins: dict[str, Any] | None = None,
        owner: int = 0,
        holds: int = 0,
    ) -> None: ...

class Program:
    layouts: list[Any]
    inputs: list[Variable]
    globals: list[Variable]
    places: list[Variable]
    lessons: list[Any]
    calls: list[Any]
    statements: list[Any]
    roots: list[int]
    records: list[Any]
    names: frozenset[Any]
    writes_globals: bool
    writes_shared: bool
    is_losing: bool
    def __init__(self, tags: Sequence[Any], words: int, values: int, helpers: Any, translation: Any) -> None: ...
    def load(self, library: Any, address: int, constants: Sequence[int]) -> None: ...
    def enter(self, values: tuple[Any, ...], variables: dict[str, Any] | None, least_large: int) -> Run: ...

class Run:
    translation: Any
    exit: int
    outcome: int
    large: int
    has_returned: bool
    result: Any
    error: BaseException | None
    missed: tuple[Any, Any] | None
    def value(self, offset: int) -> Any: ...
    def pop(self, site: int, unbound: Sequence[int]) -> None: ...
    def release(self) -> None: ...
