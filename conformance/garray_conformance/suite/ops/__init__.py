"""The op level: each op of `garray.backend` alone, from hand-built kernels, with no front-end in between."""
