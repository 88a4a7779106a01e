"""A self-organising map of colours, trained twice: with array code, and with a kernel.

At each step the node nearest to a colour pulls itself and its neighbours toward it. Nothing is read until the end.
"""

import argparse
import math
import time

from tqdm import tqdm

import garray as ga


def pull_with_arrays(nodes, sample, row, col, rate, width):
    x, y = ga.arange(nodes.shape[0])[:, None], ga.arange(nodes.shape[1])
    weight = rate * ga.exp(-((x - row) ** 2 + (y - col) ** 2) / (2 * width**2))
    nodes += weight[:, :, None] * (sample - nodes)


@ga.kernel
def pull(at, nodes, sample, row, col, rate, width):
    x, y = at
    weight = rate * math.exp(-((x - row) ** 2 + (y - col) ** 2) / (2 * width**2))
    for k in range(nodes.shape[2]):
        nodes[x, y, k] += weight * (sample[k] - nodes[x, y, k])


def pull_with_kernel(nodes, *args):
    pull(nodes, *args, over=nodes.shape[:2])


def train(start, samples, update):
    nodes, size = start.copy(), len(start)
    for t in tqdm(range(len(samples)), desc=update.__name__, leave=False):
        row, col = divmod(ga.argmin(ga.sum((nodes - samples[t]) ** 2, axis=2)), size)
        decay = 0.1 ** (t / len(samples))
        update(nodes, samples[t], row, col, 0.4 * decay, size / 3 * decay)
        ga.flush()  # optional: every step then has the same few kernels
    return nodes


def roughness(nodes):
    """The mean difference between neighbours."""
    return float(ga.mean(abs(nodes[1:] - nodes[:-1])))


def draw(maps, file):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 2.8), layout="constrained")
    for axes, (title, nodes) in zip(figure.subplots(1, len(maps)), maps.items()):
        axes.imshow(nodes.get(), interpolation="nearest")
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(file, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=40)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--picture", help="a file to draw the maps in, with Matplotlib")
    args = parser.parse_args()

    rng = ga.random.default_rng(0)
    start, samples = rng.random((args.size, args.size, 3)), rng.random((args.steps, 3))
    maps = {"before": start}
    print(f"{args.steps:,} steps on {start.device}.\nbefore: roughness {roughness(start):.4f}")
    for title, update in (("after, with arrays", pull_with_arrays), ("after, with a kernel", pull_with_kernel)):
        began = time.perf_counter()
        maps[title] = train(start, samples, update)
        print(f"{title}: roughness {roughness(maps[title]):.4f}, in {time.perf_counter() - began:.2f} s")
    _, with_arrays, with_kernel = maps.values()
    print(f"largest difference between the two: {float(abs(with_arrays - with_kernel).max()):.1e}")
    if args.picture:
        draw(maps, args.picture)


if __name__ == "__main__":
    main()
