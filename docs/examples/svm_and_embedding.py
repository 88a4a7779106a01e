"""A multi-class SVM loss and a word-embedding layer, forward and backward, checked against `grad`.

The arrays here are float64, as all would be with GARRAY_PRECISION=64.
"""

import argparse

import numpy as np

import garray as ga


def svm_loss(weights, x, labels):
    """The mean hinge loss of the scores `x @ weights`, and its gradients with respect to `weights` and `x`."""
    rows, scores = ga.arange(len(x)), x @ weights
    margins = ga.maximum(0, scores - scores[rows, labels][:, None] + 1)
    margins[rows, labels] = 0
    d_scores = (margins > 0).astype(x.dtype) / len(x)
    d_scores[rows, labels] = -d_scores.sum(axis=1)
    return margins.sum() / len(x), x.T @ d_scores, d_scores @ weights.T


def embed(table, words):
    return table[words]


def embed_backward(table, words, d_vectors):
    d_table = ga.zeros_like(table)
    ga.add.at(d_table, words, d_vectors)  # `d_table[words] += d_vectors` would count a repeated word once
    return d_table


def classify(table, weights, sentences, labels):
    """The loss of an SVM on the mean of each sentence's word vectors, and its gradients."""
    loss, d_weights, d_mean = svm_loss(weights, embed(table, sentences).mean(axis=1), labels)
    return loss, embed_backward(table, sentences, d_mean[:, None, :] / sentences.shape[1]), d_weights


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=500)
    parser.add_argument("--vocabulary", type=int, default=1000)
    args = parser.parse_args()

    rng, length, width, classes = np.random.default_rng(0), 12, 32, 10
    table = ga.asarray(rng.standard_normal((args.vocabulary, width)))
    weights = ga.asarray(rng.standard_normal((width, classes)))
    sentences = ga.asarray(rng.integers(args.vocabulary, size=(args.sentences, length)))
    labels = ga.asarray(rng.integers(classes, size=args.sentences))

    loss, d_table, d_weights = classify(table, weights, sentences, labels)
    print(f"loss {float(loss):.6f}, in {loss.dtype} on {loss.device}")
    automatic = ga.grad(lambda *arguments: classify(*arguments)[0], (0, 1))(table, weights, sentences, labels)
    for name, by_hand, expected in zip(("embedding", "SVM"), (d_table, d_weights), automatic):
        print(f"{name} gradient: relative error {ga.linalg.norm(by_hand - expected) / ga.linalg.norm(expected):.1e}")


if __name__ == "__main__":
    main()
