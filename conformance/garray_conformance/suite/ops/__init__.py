"""The op level: each op of `garray.backend` alone, from kernels built directly, with no front-end in between."""
