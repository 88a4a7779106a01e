"""Train a restricted Boltzmann machine on scikit-learn's handwritten digits, by contrastive divergence.

It needs scikit-learn, and runs on the device that GARRAY_BACKEND names, or else the best one.
"""

import argparse

from sklearn.datasets import load_digits

import garray as ga

HIDDEN, BATCH, RATE, MOMENTUM = 100, 64, 0.1, 0.9


def logistic(x):
    return 1 / (1 + ga.exp(-x))


def train(images, epochs):
    """Yield the mean squared error of reconstruction, before training and after each epoch."""
    rng = ga.random.default_rng(0)
    w = 0.01 * rng.standard_normal((images.shape[1], HIDDEN), dtype=ga.float32)
    velocity = ga.zeros_like(w)
    hidden_bias, visible_bias = ga.zeros(HIDDEN, ga.float32), ga.zeros(images.shape[1], ga.float32)

    def hidden(v):
        return logistic(v @ w + hidden_bias)

    def visible(h):
        return logistic(h @ w.T + visible_bias)

    def error():
        # `float` is the only read: until here, nothing waits for the device.
        return float(ga.mean((images - visible(hidden(images))) ** 2))

    yield error()
    for _ in range(epochs):
        for start in range(0, len(images) - BATCH + 1, BATCH):
            v1 = images[start : start + BATCH]
            h1 = hidden(v1)
            v2 = visible((rng.random(h1.shape, dtype=ga.float32) < h1).astype(ga.float32))
            h2 = hidden(v2)
            velocity = MOMENTUM * velocity + (v1.T @ h1 - v2.T @ h2) / BATCH
            w += RATE * velocity
            hidden_bias += RATE * ga.mean(h1 - h2, axis=0)
            visible_bias += RATE * ga.mean(v1 - v2, axis=0)
            ga.flush()  # optional: every step then has the same few kernels
        yield error()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    epochs = parser.parse_args().epochs

    images = ga.asarray(load_digits().data / 16, dtype=ga.float32)
    print(f"Training on {len(images):,} digits on {images.device}.")
    for epoch, error in enumerate(train(images, epochs)):
        print(f"epoch {epoch:2}: error {error:.4f}")


if __name__ == "__main__":
    main()
