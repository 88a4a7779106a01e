"""The instructions that this process may use."""

_X86_FEATURES = {
    "SSE42": "sse4.2",
    "POPCNT": "popcnt",
    "AVX": "avx",
    "AVX2": "avx2",
    "FMA3": "fma",
    **{f"AVX512{part}": f"avx512{part.lower()}" for part in ("F", "CD", "VL", "BW", "DQ")},
}
"""The compilers' names, by NumPy's."""


def features() -> list[str]:
    """The optional instructions to build with. 64-bit Arm has all that we use.

    This process is asked, and not the compiler: that may be older than the processor, or run outside an emulator.
    """
    from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

    return [name for feature, name in _X86_FEATURES.items() if __cpu_features__.get(feature)]
