"""pandas columns come in as NumPy takes them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal as same

import garray as ga

TABLE = pd.DataFrame({"count": [3, 1, 2], "price": [0.1, 0.2, np.nan], "sold": [True, False, True]}, index=[7, 5, 6])


@pytest.mark.parametrize(
    "data",
    [*(TABLE[name] for name in TABLE), TABLE[["count", "price"]], TABLE.index, pd.Series([1, None], dtype="Int64")],
)
def test_column_keeps_its_values_and_dtype(simulation, data):
    same(ga.asarray(data).get(), np.asarray(data), strict=True)


def test_column_is_an_operand_an_index_and_a_value(simulation):
    x = ga.arange(3.0)
    same((x * TABLE["price"]).get(), np.arange(3.0) * TABLE["price"].to_numpy(), strict=True)
    x[:] = TABLE["count"]
    assert (x[TABLE["sold"]].tolist(), x[TABLE["count"] - 1].tolist()) == ([3, 2], [2, 3, 1])


def test_column_of_text_is_refused(simulation):
    with pytest.raises(TypeError, match="only bools and numbers"):
        ga.asarray(pd.Series(["a", "b"]))
