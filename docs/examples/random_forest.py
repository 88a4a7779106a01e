"""Train a random forest on the device, all trees at once and a level at a time, beside scikit-learn's.

Like scikit-learn's, each tree has a bootstrap sample, each node tries the square root of the number of features, and
Gini impurity picks the split. Unlike it, this one puts each feature's values in 128 bins of equal population, and
splits only between bins. The times include the binning and the copy to the device.
"""

import argparse
import math
import os
import time

from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import garray as ga

BINS = 128


@ga.kernel
def count(at, histograms, bins, labels, rows, nodes, candidates):
    tree, _ = at
    row, node = rows[at], nodes[at]
    for k in range(candidates.shape[2]):
        feature = candidates[tree, node, k]
        ga.atomic_add(histograms, (labels[row], tree, node, k, bins[row, feature]), 1)


class Forest:
    """For two classes. Each level of each tree is full: the children of node n are nodes 2n and 2n + 1 of the next."""

    def __init__(self, x, labels, trees, depth):
        x, labels, rng = ga.asarray(x, ga.float32), ga.asarray(labels), ga.random.default_rng(0)
        samples, features = x.shape
        self.edges = ga.sort(x.T)[:, ga.arange(1, BINS) * samples // BINS]
        self.trees, self.levels = ga.arange(trees)[:, None], []
        bins, rows = self.binned(x), rng.integers(samples, size=(trees, samples), dtype=ga.int32)
        nodes = ga.zeros_like(rows)
        self.votes = ga.full((trees, 1), 0.5, ga.float32)
        for level in range(depth):
            candidates = ga.argsort(rng.random((trees, 2**level, features)))[..., : math.isqrt(features)]
            histograms = ga.zeros((2, *candidates.shape, BINS), ga.int32)
            count(histograms, bins, labels, rows, nodes, candidates, over=rows.shape)
            self.split(histograms, candidates)
            nodes = self.descend(nodes, bins, rows, *self.levels[-1])

    def binned(self, x):
        return ga.sum(x[:, :, None] > self.edges, axis=2, dtype=ga.uint8)

    def split(self, histograms, candidates):
        """Add a level: each node's best feature and bin, and the share of class 1 in each of its children."""
        left = ga.cumsum(histograms, axis=-1, dtype=ga.float32)
        sides = ga.stack([left, left[..., -1:] - left], axis=-1).reshape(2, *self.votes.shape, -1, 2)
        zeros, ones = sides
        impurity = ga.sum(zeros * ones / ga.maximum(zeros + ones, 1), axis=-1)
        best = ga.argmin(impurity, axis=-1)
        nodes = ga.arange(best.shape[1])
        self.levels.append((candidates[self.trees, nodes, best // BINS], best % BINS))
        zeros, ones = sides[:, self.trees, nodes, best]
        votes = ga.where(zeros + ones > 0, ones / (zeros + ones), self.votes[..., None])
        self.votes = votes.reshape(len(votes), -1)

    def descend(self, nodes, bins, rows, features, thresholds):
        return 2 * nodes + (bins[rows, features[self.trees, nodes]] > thresholds[self.trees, nodes])

    def predict(self, x):
        bins, nodes = self.binned(ga.asarray(x, ga.float32)), ga.zeros((len(self.trees), len(x)), ga.int32)
        for level in self.levels:
            nodes = self.descend(nodes, bins, ga.arange(len(x)), *level)
        return (ga.mean(self.votes[self.trees, nodes], axis=0) > 0.5).get()


def timed(train, *args):
    start = time.perf_counter()
    model = train(*args)
    ga.synchronize()
    return model, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=20_000, help="as many again are held out for the test")
    parser.add_argument("--trees", type=int, default=1000)
    parser.add_argument("--depths", type=int, nargs="+", default=[1, 5])
    args = parser.parse_args()

    n = args.samples
    x, labels = make_classification(2 * n, n_features=20, n_informative=10, random_state=0)
    print(f"{args.trees:,} trees on {n:,} samples: garray on {ga.device()}, scikit-learn on {os.cpu_count()} cores.")
    for depth in args.depths:
        _, first = timed(Forest, x[:n], labels[:n], args.trees, depth)
        ours, warm = timed(Forest, x[:n], labels[:n], args.trees, depth)
        rival = RandomForestClassifier(args.trees, max_depth=depth, n_jobs=-1, random_state=0)
        theirs, seconds = timed(rival.fit, x[:n], labels[:n])
        right = [(model.predict(x[n:]) == labels[n:]).mean() for model in (ours, theirs)]
        print(
            f"depth {depth}: garray {warm:.3f} s (first call {first:.3f} s), {right[0]:.2%} right; "
            f"scikit-learn {seconds:.3f} s, {right[1]:.2%} right; {seconds / warm:.1f} times as fast"
        )


if __name__ == "__main__":
    main()
