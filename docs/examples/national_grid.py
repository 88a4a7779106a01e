"""Convert ten million latitudes and longitudes to the British National Grid, on every device found.

The function is plain NumPy code. Given garray in place of NumPy, all its operations run as one kernel.
"""

import argparse
import math
import time

import numpy as np

import garray as ga

# The Ordnance Survey's worked example: 52°39'27.2531"N 1°43'4.5177"E.
EXAMPLE = 52 + 39 / 60 + 27.2531 / 3600, 1 + 43 / 60 + 4.5177 / 3600
EXAMPLE_ON_THE_GRID = "E 651409.903, N 313177.270"


def national_grid(xp, lat, lon):
    """OSGB36 degrees to eastings and northings in metres, by the Ordnance Survey's transverse Mercator series."""
    a, b, f0 = 6377563.396, 6356256.909, 0.9996012717
    lat0, lon0 = math.radians(49), math.radians(-2)
    e2, n = 1 - b * b / (a * a), (a - b) / (a + b)
    phi, lam = lat * (math.pi / 180), lon * (math.pi / 180) - lon0
    sin, cos, tan = xp.sin(phi), xp.cos(phi), xp.tan(phi)
    w = 1 - e2 * sin**2
    nu = a * f0 / xp.sqrt(w)
    rho = nu * (1 - e2) / w
    eta2 = nu / rho - 1
    minus, plus = phi - lat0, phi + lat0
    arc = (b * f0) * (
        (1 + n + 5 / 4 * n**2 + 5 / 4 * n**3) * minus
        - (3 * n + 3 * n**2 + 21 / 8 * n**3) * xp.sin(minus) * xp.cos(plus)
        + 15 / 8 * (n**2 + n**3) * xp.sin(2 * minus) * xp.cos(2 * plus)
        - 35 / 24 * n**3 * xp.sin(3 * minus) * xp.cos(3 * plus)
    )
    north = (
        arc
        - 100000
        + nu / 2 * sin * cos * lam**2
        + nu / 24 * sin * cos**3 * (5 - tan**2 + 9 * eta2) * lam**4
        + nu / 720 * sin * cos**5 * (61 - 58 * tan**2 + tan**4) * lam**6
    )
    east = (
        400000
        + nu * cos * lam
        + nu / 6 * cos**3 * (nu / rho - tan**2) * lam**3
        + nu / 120 * cos**5 * (5 - 18 * tan**2 + tan**4 + 14 * eta2 - 58 * tan**2 * eta2) * lam**5
    )
    return east, north


def timed(xp, lat, lon):
    start = time.perf_counter()
    results = national_grid(xp, lat, lon)
    ga.synchronize()  # work is deferred, so a stopwatch has to wait for it
    return results, time.perf_counter() - start


def race(device, lat, lon, expected, numpy_seconds):
    """Print how the device does, and return whether it is right to the millimetre."""
    lat, lon = ga.asarray(lat, device=device), ga.asarray(lon, device=device)
    first = timed(ga, lat, lon)[1]
    second = timed(ga, lat, lon)[1]
    launches = ga.stats().launches
    results, third = timed(ga, lat, lon)
    kernels, seconds = ga.stats().launches - launches, min(second, third)

    east, north = map(ga.asnumpy, results)
    example = f"E {east[0]:.3f}, N {north[0]:.3f}"
    error = np.abs(np.subtract((east, north), expected)).max()
    print(f"  {seconds * 1e3:,.2f} ms, {numpy_seconds / seconds:,.1f}x NumPy; first call {first * 1e3:,.0f} ms")
    print(f"  kernels: {kernels}; furthest from NumPy: {error * 1e3:.1g} mm; worked example: {example}")
    return example == EXAMPLE_ON_THE_GRID and error < 1e-3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=10_000_000)
    parser.add_argument("--device", action="append", help="such as cuda:0; may be repeated (default: all)")
    arguments = parser.parse_args()
    if arguments.points < 1:
        parser.error("--points must be at least 1")

    rng = np.random.default_rng(0)
    lat, lon = rng.normal(54, 1, arguments.points), rng.normal(-1.5, 0.25, arguments.points)
    lat[0], lon[0] = EXAMPLE
    expected, numpy_seconds = timed(np, lat, lon)
    print(f"NumPy converts {arguments.points:,} points in {numpy_seconds * 1e3:,.2f} ms.")
    print(f"The Ordnance Survey's worked example is {EXAMPLE_ON_THE_GRID}.")

    wrong = []
    for device in map(ga.device, arguments.device or ga.devices()):
        print(f"\ngarray on {device} ({device.info.name})")
        if lat.dtype not in device.info.dtypes:
            print("  skipped: it has no float64, and float32 cannot hold a grid reference to the millimetre")
            continue
        try:
            if not race(device, lat, lon, expected, numpy_seconds):
                wrong.append(str(device))
        except (ga.BackendUnavailableError, ga.CompilationError):
            if arguments.device:
                raise
            print("  skipped: it does not work here, and `garray devices` says why")
    if wrong:
        raise SystemExit(f"Wrong by a millimetre or more on: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
