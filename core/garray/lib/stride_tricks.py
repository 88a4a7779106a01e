"""Views with strides of the caller's choosing."""

from garray._functions.indexing.strides import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]
