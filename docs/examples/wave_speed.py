"""Recover a medium's wave speed from recordings at its edges, by differentiating the solver."""

import argparse

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize

import garray as ga

BACKGROUND = 0.5
"""In cells for each step. The scheme is stable up to about 0.7."""
CHUNK = 12


def medium(size):
    """A fast disc and a slow bar."""
    y, x = np.indices((size, size)) / size
    disc, bar = np.hypot(y - 0.36, x - 0.38) < 0.14, (abs(y - 0.68) < 0.06) & (abs(x - 0.56) < 0.22)
    return BACKGROUND + 0.05 * disc - 0.05 * bar


def recordings(speed):
    """Eight shots are fired side by side, and each is heard along the four edges."""
    size = len(speed)
    ends = [2, size // 2, size - 3]
    rows, columns = np.array([(row, column) for row in ends for column in ends if (row, column) != (ends[1],) * 2]).T
    shots = ga.arange(len(rows)), ga.asarray(rows), ga.asarray(columns)
    phase = (np.arange(3 * size) - 16) / 5
    pulse = ((1 - 2 * phase**2) * np.exp(-(phase**2))).round(9).tolist()
    stiffness = (speed[1:-1, 1:-1] ** 2).astype(np.float32)
    heard = ga.empty((len(pulse), 4, len(rows), size), np.float32)

    @ga.checkpoint
    def advance(u, velocity, steps):
        for step in steps:
            around = u[:, :-2, 1:-1] + u[:, 2:, 1:-1] + u[:, 1:-1, :-2] + u[:, 1:-1, 2:]
            velocity[:, 1:-1, 1:-1] += stiffness * (around - 4 * u[:, 1:-1, 1:-1])
            ga.add.at(velocity, shots, pulse[step])
            u += velocity
            heard[step] = ga.stack([u[:, 1], u[:, -2], u[:, :, 1], u[:, :, -2]])

    u, velocity = (ga.zeros((len(rows), size, size), np.float32) for _ in range(2))
    for start in range(0, len(pulse), CHUNK):
        advance(u, velocity, range(start, min(start + CHUNK, len(pulse))))
    return heard


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=64)
    parser.add_argument("--iterations", type=int, default=40)
    parser.add_argument("--picture", default="wave_speed.png", help="the file to draw in")
    arguments = parser.parse_args()

    truth = medium(arguments.size)
    observed = recordings(ga.asarray(truth))

    def misfit(speed):
        return ga.sum((recordings(speed.reshape(truth.shape)) - observed) ** 2)

    guess = np.full(truth.size, BACKGROUND)
    bounds, options = [(0.3, 0.65)] * truth.size, {"maxiter": arguments.iterations}
    fit = minimize(ga.value_and_grad(misfit), guess, jac=True, bounds=bounds, options=options)
    found = fit.x.reshape(truth.shape)
    for name, speed in (("guessed", guess), ("recovered", fit.x)):
        error = np.sqrt(np.mean((speed - truth.ravel()) ** 2))
        print(f"{name}: misfit {float(misfit(ga.asarray(speed))):.3g}, error in the speed {error:.4f}")

    figure = Figure((7.5, 2.6), layout="constrained")
    panels = {"the medium": truth, "one shot, at the far edge": observed[:, 1, 0].get(), "recovered": found}
    for axes, (title, panel) in zip(figure.subplots(1, len(panels)), panels.items()):
        scale = {"cmap": "RdBu_r", "vmin": 0.43, "vmax": 0.57} if panel.shape == truth.shape else {"cmap": "gray"}
        axes.imshow(panel, aspect="auto", **scale)
        axes.set_title(title)
        axes.set_axis_off()
    figure.savefig(arguments.picture, dpi=90)


if __name__ == "__main__":
    main()
