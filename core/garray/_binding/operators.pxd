from garray._array.inline_cache cimport try_binary, try_elementwise
from garray._array.known cimport of_numbers
