import inspect
import subprocess
import sys

import numpy as np
import pytest

import garray as ga


def here(lines_back):
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno - lines_back}"


def test_profile_reports_kernels_transfers_and_the_line_that_forced_them(device, capsys):
    host = np.linspace(0, 1, 1000, dtype=np.float32)
    with ga.profile() as p:
        x = ga.asarray(host)
        for _ in range(3):
            y = ga.exp(x) * 2 + x
            result = ga.asnumpy(y)
        ga.asnumpy(y)
    upload, forcing, idle = here(5), here(2), here(1)

    np.testing.assert_allclose(result, np.exp(host) * 2 + host, rtol=1e-6)
    (kernel,) = p.kernels
    assert (kernel.device, kernel.kind, kernel.launches) == (device, "map", 3)
    assert kernel.operations == ("exp", "multiply", "add")
    assert "exp" in kernel.source
    assert p.forced_reads == {forcing: 3}
    assert [(t.direction, t.line, t.count, t.nbytes) for t in p.transfers] == [
        ("upload", upload, 1, 4000),
        ("download", forcing, 3, 12000),
        ("download", idle, 1, 4000),
    ]
    printed = capsys.readouterr().out
    assert "3: exp, multiply, add" in printed
    assert forcing in printed


def test_profile_holds_the_work_of_its_block_and_no_other(simulation, capsys):
    x = ga.asarray(np.ones((8, 8), np.float32))
    before = ga.sin(x)
    with ga.profile(quiet=True) as p:
        unread = before @ before
    ga.asnumpy(ga.cos(unread))
    assert [(k.kind, k.launches) for k in p.kernels] == [("matmul", 1)]
    assert (p.transfers, p.forced_reads, capsys.readouterr().out) == ([], {}, "")


def test_bandwidth_counts_each_element_read_or_written_once(simulation):
    x, row = ga.asarray(np.ones((100, 50), np.float32)), ga.asarray(np.ones(50, np.float32))
    with ga.profile(quiet=True) as p:
        x += row
    (kernel,) = p.kernels
    assert kernel.bandwidth * kernel.seconds == pytest.approx(2 * x.nbytes + row.nbytes)


def test_profile_does_not_store_a_named_broadcast(simulation):
    x = ga.asarray(np.ones(2000, np.float32))
    before = ga.stats().bytes_in_use
    with ga.profile(quiet=True):
        d = x[:, None] - x[None, :]
        ga.asnumpy(d.sum(1))
    assert ga.stats().bytes_in_use - before < d.nbytes / 100


def test_nesting_is_refused_and_an_exception_ends_the_profile(simulation):
    with pytest.raises(RuntimeError, match="nested"), ga.profile() as outer, ga.profile():
        pass
    with ga.profile(quiet=True) as p:
        ga.asarray(np.ones(1))
    assert (len(outer.transfers), len(p.transfers)) == (0, 1)


def test_profile_sees_a_device_that_starts_inside_it():
    program = "import garray as ga\nwith ga.profile(), ga.device('numpy'):\n    float(ga.exp(ga.ones(())))"
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "exp" in output
    assert "<string>:3" in output
