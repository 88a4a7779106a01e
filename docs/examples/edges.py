"""Clean a noisy picture, find its edges and count its spots, without leaving the device."""

import argparse

import numpy as np
from matplotlib.figure import Figure

import garray as ga
from garray.scipy import ndimage

SPOTS = 5


def noisy_picture(size):
    """A grid of discs of several sizes, with grain, and with one pixel in ten black or white."""
    rng = np.random.default_rng(0)
    y, x = np.indices((size, size)) * SPOTS / size
    radius = rng.uniform(0.15, 0.4, (SPOTS, SPOTS))[y.astype(int), x.astype(int)]
    picture = 0.3 + 0.4 * (np.hypot(y % 1 - 0.5, x % 1 - 0.5) < radius) + rng.normal(0, 0.12, y.shape)
    return np.where(rng.random(y.shape) < 0.1, rng.integers(0, 2, y.shape), picture).astype(np.float32)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--picture", default="edges.png", help="the file to draw in")
    arguments = parser.parse_args()

    before = ga.asarray(noisy_picture(arguments.size))
    trips = ga.stats().host_fallbacks
    clean = ndimage.gaussian_filter(ndimage.median_filter(before, 3), 1.5)
    edges = ga.hypot(ndimage.sobel(clean, 0), ndimage.sobel(clean, 1))
    labels, count = ndimage.label(ndimage.binary_opening(clean > 0.5, iterations=2))
    print(f"{count} spots on {before.device}; {ga.stats().host_fallbacks - trips} trips through the host")

    figure = Figure((8, 2.25), layout="constrained")
    panels = {"before": before.clip(0, 1), "filtered": clean, "edges": edges, "labels": labels}
    for axes, (title, panel) in zip(figure.subplots(1, len(panels)), panels.items()):
        axes.imshow(ga.asnumpy(panel), cmap="turbo" if panel is labels else "gray")
        axes.set_title(title)
        axes.set_axis_off()
    figure.savefig(arguments.picture, dpi=90)


if __name__ == "__main__":
    main()
