"""pandas' objects get from garray what they get from NumPy, and take garrays as keys."""

import subprocess
import sys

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


def test_column_is_an_index_and_a_value(simulation):
    x = ga.arange(3.0)
    x[:] = TABLE["count"]
    assert (x[TABLE["sold"]].tolist(), x[TABLE["count"] - 1].tolist()) == ([3, 2], [2, 3, 1])


def assigned(xp):
    table = TABLE.copy()
    table["root"] = xp.sqrt(table["count"].sort_values())
    table.loc[xp.arange(3) > 0, "count"] = xp.arange(3).sum()
    table.iloc[xp.arange(3).argmax(), 1] = 9
    return table


PROGRAMS = {
    "mean skips NaN": lambda xp: xp.mean(TABLE.price),
    "result keeps its index": assigned,
    "mask selects rows": lambda xp: TABLE[~xp.isnan(TABLE.price)],
    "operators": lambda xp: (xp.arange(3) * TABLE.price, TABLE.price - xp.arange(3), xp.arange(3).sum() < TABLE.price),
    "text": lambda xp: xp.asarray(pd.Series(["a", "b"])),
    "label": lambda xp: (
        TABLE.price[xp.array([5])[0]],
        TABLE.loc[xp.array([5])[0]],
        TABLE.at[xp.array([5])[0], "sold"],
    ),
    "position": lambda xp: (TABLE.iloc[xp.arange(2).argmax()], TABLE.iat[xp.arange(2).argmax(), 0]),
    "slice": lambda xp: TABLE.iloc[xp.arange(2).argmax() :, : xp.arange(2).argmax()],
    "name of a column": lambda xp: (TABLE.columns[xp.arange(2).argmax()], pd.RangeIndex(4)[xp.arange(2).argmax()]),
    "garray selects rows": lambda xp: (TABLE[xp.arange(3) > 0], TABLE.price[xp.arange(3) > 0]),
    "garray selects names": lambda xp: TABLE.columns[xp.arange(3) > 0],
    "groups": lambda xp: TABLE["count"].groupby(xp.array([0, 0, 1])).sum(),
    "column of scalars": lambda xp: (
        pd.DataFrame({"total": [0, xp.arange(3).sum()], "top": list(xp.arange(2) > 0)}).dtypes
    ),
    "rows of scalars": lambda xp: pd.DataFrame([{"total": xp.arange(n).sum()} for n in (2, 3)]).describe(),
    "function of each item": lambda xp: TABLE["count"].apply(lambda n: xp.arange(n).sum()),
    "arrays as items": lambda xp: pd.Series([xp.arange(2), xp.arange(3)]).map(len),
    "list of positions": lambda xp: TABLE.iloc[list(xp.arange(2))],
}


@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
@pytest.mark.parametrize("case", PROGRAMS)
def test_program_gives_what_it_gives_with_numpy(device, case):
    assert repr(PROGRAMS[case](ga)) == repr(PROGRAMS[case](np))


@pytest.mark.parametrize("imports", ["garray, pandas", "pandas, garray"])
def test_keys_work_whichever_is_imported_first(imports):
    program = f"import {imports}; print(pandas.Series([5, 6]).iloc[garray.arange(2, device='numpy').argmax()])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "6\n"
