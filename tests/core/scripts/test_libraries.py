"""Under `garray run`, libraries treat the script's arrays as they would NumPy's."""

PROGRAM = """
    import io, json, pickle, statistics, wave
    import matplotlib.colors, matplotlib.figure, numpy as np, pandas as pd, scipy.integrate, scipy.optimize
    from scipy import sparse, stats
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV, train_test_split
    from sklearn.preprocessing import OneHotEncoder

    x, i, rng = np.arange(12.0).reshape(3, 4) / 8, np.array([2, 0, 1]), np.random.default_rng(0)
    s, k = x.sum(), i.sum()

    frame = pd.DataFrame([{"sum": row.sum(), "place": row.argmax()} for row in x])
    frame["all"], frame["root"] = s, frame["sum"].apply(lambda v: np.ones(2).sum() * v)
    print(frame, frame.dtypes, frame[i > 0], frame.groupby(i > 0).agg(np.mean), frame.index + k)
    limit = 1
    print(frame.query("root > @limit"))
    print(pd.date_range("2020", periods=k), frame.sample(2, random_state=rng), json.dumps([s, k], default=str))

    print(pd.Timedelta(days=k), pd.Timestamp(k), pickle.loads(pickle.dumps(pd.Timedelta(s, "s"))))

    print(statistics.stdev(x[0]))
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(i.astype(np.int16))
    print(file.getvalue())

    axes = matplotlib.figure.Figure().subplots()
    print(axes.hist(x)[0], axes.plot(i, color=x[0, :3])[0].get_color())
    print(matplotlib.colors.LightSource().hillshade(x))

    print(scipy.optimize.minimize(lambda p: np.sum((p - x[0]) ** 2), np.zeros(4)).x.round(5))
    print(scipy.integrate.solve_ivp(lambda t, y: np.array([-y[0]]), (0, 1), np.ones(1)).y.round(9))
    print(stats.bootstrap((x[0],), np.mean, rng=rng, n_resamples=9).standard_error, stats.norm.rvs(random_state=rng))
    print(GridSearchCV(Ridge(), {"alpha": x[1]}, cv=2).fit(x.T, x[0]).best_params_)
    print(Ridge().fit(sparse.csr_matrix(x), i).coef_.round(3))
    coded = OneHotEncoder().fit_transform(i[:, None])
    print(isinstance(coded, (list, sparse.csr_matrix)), isinstance(coded, sparse.coo_matrix))
    print(pickle.loads(pickle.dumps(train_test_split))(i, random_state=0))
"""

SCIPYS = """
    import importlib, scipy, scipy.special, scipy.special as special, numpy as np
    from scipy import special as taken
    from scipy.special import erf
    from scipy.special import *
    import garray.scipy.special

    modules = scipy.special, special, taken, importlib.import_module("scipy.special")
    print({f is garray.scipy.special.erf for f in (erf, *(m.erf for m in modules))}, type(expit(np.ones(2))).__name__)
"""

SEARCHES = """
    from unittest import mock
    import matplotlib.figure, numpy as np
    from garray._scripts import libraries

    axes = matplotlib.figure.Figure().subplots()
    with mock.patch.object(libraries, "replaced", wraps=libraries.replaced) as search:
        axes.set_zorder(level=2.0), axes.set_label("text"), axes.set_gid(axes)
        print(search.call_count)
        axes.set_gid(gid=np.ones(2).sum())
        print(search.called, type(axes.get_gid()).__name__)
"""


def test_pandas_matplotlib_scipy_and_scikit_learn_print_the_same(folder):
    folder.write("main.py", PROGRAM)
    assert folder.agreed("main.py")[0] == 0


def test_scipy_is_garrays_in_every_form_of_import(folder):
    folder.write("main.py", SCIPYS)
    assert folder.output("main.py") == "{True} garray\n"


def test_a_call_with_nothing_of_ours_is_not_searched(folder):
    folder.write("main.py", SEARCHES)
    assert folder.output("main.py").split() == ["0", "True", "float64"]
