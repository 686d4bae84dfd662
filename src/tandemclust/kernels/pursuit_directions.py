"""Search one group of whitened rows for directions along which it falls in two."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array

LEAST_GROUP_ROWS = 5
# Where tanh switches, in standard deviations: 0 suits equal halves, 2 a small group far out.
_SWITCHES = np.array([0.0, 1.2, 0.7, 0.0, 1.2, 0.7, 0.0, 2.0], np.float32)
# A gentle slope keeps the contrast smooth, which widens the basin around a true direction.
_SLOPE = 0.7
# The share of its own pull that a direction is relieved of; at 1 this is FastICA's Newton step.
_RELIEF = 0.8
_MOMENTUM = 0.75


@dataclass(frozen=True)
class Hyperplane:
    """The rows of one group whose score on `direction` exceeds `threshold`.

    `gain` is the rise in log-likelihood per row of the table, with one shared covariance.
    `clear` says that next to no rows lie near the threshold.
    """

    group: int
    direction: Array
    threshold: float
    gain: float
    clear: bool


class GroupSearch:
    """Fixed-point iterations from many starts at once, as float32 matrix products.

    `rows` are one group's residuals, whitened together with those of the other groups, which
    number `n_total` in all.
    """

    def __init__(self, group: int, rows: Array, n_total: int) -> None:
        self.group, self.share = group, len(rows) / n_total
        # How much of each axis's variance lies in this group. A direction that splits the group
        # has little spread in the others, so the iteration leans towards the large shares.
        shares, self.axes = np.linalg.eigh(rows.T @ rows / n_total)
        self.variance_shares = np.clip(shares, 1e-6, 1.0).astype(np.float32)
        self.rows = (rows @ self.axes).astype(np.float32)
        self.columns = np.vstack([self.rows.T, np.ones(len(rows), np.float32)])

    def starts(self, count: int, rng: np.random.RandomState) -> Array:
        """Directions of single rows, and of the farthest rows where a small group is sought."""
        chosen = rng.randint(len(self.rows), size=(2, count))
        starts = self.rows[chosen[0]] + 0.5 * self.rows[chosen[1]]
        far = starts[len(_SWITCHES) - 1 :: len(_SWITCHES)]
        order = np.argsort(-squared_norms(self.rows), kind="stable")
        far[:] = self.rows[order[rng.randint(min(2 * len(far), len(order)), size=len(far))]]
        # Most starts lean towards the axes on which the other groups hardly vary.
        starts[: count * 3 // 4] /= 1.01 - self.variance_shares
        return starts @ self.axes.T

    def cuts(self, starts: Array, n_steps: int, keep: int) -> list[Hyperplane]:
        """The best cuts on up to `keep` distinct directions reached from the starts."""
        directions = self._iterate((starts @ self.axes).astype(np.float32), n_steps)
        scores = np.sort(directions @ self.columns[:-1], axis=1)
        gains = self._gains(scores)
        positions, best = gains.argmax(axis=1), gains.max(axis=1)
        cuts: list[Hyperplane] = []
        while len(cuts) < keep and np.isfinite(best.max()):
            winner = best.argmax()
            lower, upper = np.split(scores[winner], [positions[winner] + LEAST_GROUP_ROWS])
            threshold = float(lower[-1] + upper[0]) / 2
            near = np.abs(scores[winner] - threshold) < (upper.mean() - lower.mean()) / 6
            clear = bool(near.sum() < 0.1 * min(len(lower), len(upper)))
            direction = self.axes @ directions[winner]
            cuts.append(Hyperplane(self.group, direction, threshold, float(best[winner]), clear))
            best[np.abs(directions @ directions[winner]) > 0.9] = -np.inf
            best[winner] = -np.inf
        return cuts

    def _iterate(self, directions: Array, n_steps: int) -> Array:
        shares = self.variance_shares
        lean = 1 / (1 - _RELIEF * shares)
        maps = np.empty((len(directions), len(self.columns)), np.float32)
        maps[:, -1] = -_SLOPE * np.resize(_SWITCHES, len(directions))
        responses = np.empty((len(directions), len(self.rows)), np.float32)
        directions, velocity = _unit(directions), np.zeros_like(directions)
        for _ in range(n_steps):
            held = directions * shares
            variance = np.einsum("sj,sj->s", held, directions)[:, None] + 1e-12
            np.multiply(directions, _SLOPE * np.sqrt(self.share / variance), out=maps[:, :-1])
            np.tanh(np.matmul(maps, self.columns, out=responses), out=responses)
            pull = responses @ self.rows
            own_pull = np.einsum("sj,sj->s", pull, directions)[:, None] / variance
            target = _unit((pull - _RELIEF * own_pull * held) * lean)
            velocity = target - directions + _MOMENTUM * velocity
            directions = _unit(directions + velocity)
        return directions

    def _gains(self, scores: Array) -> Array:
        """The gain of every cut of each sorted row of scores that leaves enough on both sides."""
        n_rows = scores.shape[1]
        allowed = slice(LEAST_GROUP_ROWS - 1, n_rows - LEAST_GROUP_ROWS)
        lower = (np.arange(1, n_rows + 1, dtype=np.float32) / n_rows)[allowed]
        sums = np.cumsum(scores, axis=1)[:, allowed] / n_rows
        between = sums**2 * (self.share / (lower * (1 - lower)))
        entropy = self.share * (entr(lower) + entr(1 - lower))
        return -0.5 * np.log(np.maximum(1 - between, 1e-5)) - entropy


def _unit(directions: Array) -> Array:
    return directions / np.sqrt(squared_norms(directions) + 1e-30)[:, None]
