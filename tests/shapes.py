"""Generated shapes. Each function gives the rows and their groups."""

import numpy as np


def _arc(rng, n_rows, radius, noise, turns=1.0):
    angles = rng.uniform(0, 2 * np.pi * turns, n_rows)
    return radius * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, noise, (n_rows, 2))


def _stacked(*groups):
    return np.vstack(groups), np.repeat(np.arange(len(groups)), [len(rows) for rows in groups])


def rings(rng, n_rows=600):
    return _stacked(_arc(rng, n_rows // 3, 1, 0.08), _arc(rng, n_rows - n_rows // 3, 2, 0.08))


def moons(rng, n_rows=500):
    upper, lower = (_arc(rng, n_rows // 2, 1, 0.06, 0.5) for _ in range(2))
    return _stacked(upper, [1, 0.5] - lower)


def spirals(rng, n_rows=900):
    radii = np.sqrt(rng.uniform(0.05, 1, (3, n_rows // 3)))
    angles = 2 * np.pi * (radii + np.arange(3)[:, None] / 3)
    arms = radii[..., None] * np.stack([np.cos(angles), np.sin(angles)], axis=2)
    return _stacked(*(arms + rng.normal(0, 0.015, arms.shape)))


def small_core(rng, n_rows=800):
    return _stacked(rng.normal(0, 0.15, (n_rows // 16, 2)), _arc(rng, n_rows, 2, 0.15))


def ring(rng, n_rows=500):
    return _stacked(_arc(rng, n_rows, 1, 0.06))


def arc(rng, n_rows=500):
    return _stacked(_arc(rng, n_rows, 1, 0.06, 0.5))


def helix(rng, n_rows=500):
    heights = rng.uniform(0, 4 * np.pi, n_rows)
    curve = np.c_[np.cos(heights), np.sin(heights), heights / 4]
    return _stacked(curve + rng.normal(0, 0.08, curve.shape))


def sheet(rng, n_rows=800):
    angles = rng.uniform(-1.5 * np.pi, 1.5 * np.pi, n_rows)
    bend = np.sign(angles) * (np.cos(angles) - 1)
    return _stacked(np.c_[np.sin(angles), rng.uniform(0, 2, n_rows), bend])


CURVED_GROUPS = [rings, moons, spirals, small_core]
ONE_POPULATION = [ring, arc, helix, sheet]
