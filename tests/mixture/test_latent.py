import json

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import log_softmax, logsumexp

from tandemclust.io.state import Decoder, Encoder
from tandemclust.mixture.em import best_of, run_batch, run_em
from tandemclust.mixture.items import Items
from tandemclust.mixture.latent import LatentFamily, random_starts
from tandemclust.schema.columns import Column

COLUMNS = [
    Column("colour", "category", ("blue", "green", "red")),
    Column("agree", "ordered"),
    Column("visits", "count"),
    Column("lead", below=(-0.5,), above=(3.0,)),
    Column("size"),
]


def mixed_rows(n_rows=600, missing=0.1):
    rng = np.random.default_rng(0)
    classes = (rng.random(n_rows) < 0.4).astype(int)
    lead = rng.normal(2 * classes)
    X = np.column_stack(
        [
            rng.binomial(2, 0.2 + 0.6 * classes),
            1 + rng.binomial(4, 0.3 + 0.4 * classes),
            rng.poisson(3 + 6 * classes),
            np.clip(lead, np.nextafter(-0.5, -1), np.nextafter(3.0, 4)),
            1e6 + rng.normal(3 * classes),
        ]
    )
    return np.where(rng.random(X.shape) < missing, np.nan, X), classes


def direct_log_joint(model, X):
    joint = []
    for group, weight in enumerate(model.weights):
        lead, size = map(stats.norm, model.means[group], model.variances[group] ** 0.5)
        levels, codes = np.log(model.probabilities[group]), np.nan_to_num(X[:, :2]).astype(int)
        tails = [lead.logcdf(-0.5), lead.logsf(3.0)]
        terms = [
            levels[codes[:, 0]],
            levels[2 + codes[:, 1]],
            stats.poisson.logpmf(X[:, 2], model.rates[group, 0]),
            np.select([X[:, 3] < -0.5, X[:, 3] > 3.0], tails, lead.logpdf(X[:, 3])),
            size.logpdf(X[:, 4]),
        ]
        joint.append(np.log(weight) + np.sum(terms, axis=0, where=~np.isnan(X.T)))
    return np.transpose(joint)


@pytest.mark.parametrize("ordinal", [False, True])
def test_likelihood_is_that_of_the_observed_cells_and_never_falls(ordinal):
    X, _ = mixed_rows()
    family = LatentFamily(Items.of(X, COLUMNS), ordinal=ordinal)
    fits = [run_em(X, (X[:, 2] > 2).astype(int), family, max_iter=1)]
    for _ in range(15):
        fits.append(run_em(X, fits[-1], family, max_iter=1))
    assert np.diff([fit.log_likelihood for fit in fits]).min() > -1e-7
    joint = direct_log_joint(fits[-1].mixture, X)
    np.testing.assert_allclose(fits[-1].mixture.log_joint(X), joint, atol=1e-7)
    assert fits[-1].log_likelihood == pytest.approx(logsumexp(joint, axis=1).sum())
    assert family.n_parameters(2) == 1 + 2 * (2 + 1 + 4) + (3 + 2 if ordinal else 8)


def test_readings_past_a_limit_give_the_censored_estimate():
    X = mixed_rows(missing=0)[0][:, 3:4]
    below, above = X[:, 0] < -0.5, X[:, 0] > 3
    readings = stats.CensoredData(X[~below & ~above, 0], left=X[below, 0], right=X[above, 0])
    family = LatentFamily(Items.of(X, COLUMNS[3:4]))
    model = run_em(X, np.zeros(len(X), int), family, tol=1e-13).mixture
    found = model.means.item(), model.variances.item() ** 0.5
    assert found == pytest.approx(stats.norm.fit(readings), abs=1e-3)


def test_ordinal_step_reaches_the_adjacent_category_maximum():
    X, classes = mixed_rows(missing=0)
    X = np.column_stack([X[:, 1], 100 * classes + X[:, 4]])
    family = LatentFamily(Items.of(X, [COLUMNS[1], COLUMNS[4]]), ordinal=True)
    model = run_em(X, classes, family, tol=1e-13).mixture
    levels = X[:, 0].astype(int) - 1

    def loss(theta):
        logits = np.r_[0, theta[:4]] + np.outer([0, theta[4]], np.arange(5))
        return -log_softmax(logits, axis=1)[classes, levels].sum()

    best = -optimize.minimize(loss, np.zeros(5)).fun
    assert np.log(model.probabilities[classes, levels]).sum() == pytest.approx(best, abs=1e-4)


def test_weights_equal_repeated_rows():
    X, classes = mixed_rows(200)
    times, family = np.arange(200) % 4, LatentFamily(Items.of(X, COLUMNS), prior_rows=1.0)
    weighted = run_batch(X, classes[None], family, weights=times)[0]
    repeated = run_em(X.repeat(times, axis=0), classes.repeat(times), family).mixture
    np.testing.assert_allclose(weighted.log_joint(X), repeated.log_joint(X), atol=1e-7)


def test_random_starts_find_the_classes_and_the_model_survives_json():
    X, classes = mixed_rows()
    items = Items.of(X, COLUMNS)
    features = items.features(X)
    starts = random_starts(items, features, 2, 6, np.random.RandomState(0))
    model = best_of(features, starts, LatentFamily(items), tol=1e-8).mixture
    assert abs(np.mean(model.labels(X) == classes) - 0.5) > 0.47
    encoder = Encoder()
    saved = json.loads(json.dumps(encoder.encode(model, "model")))
    loaded = Decoder(encoder.arrays).decode(saved)
    np.testing.assert_array_equal(loaded.log_joint(X), model.log_joint(X))


def test_an_unseen_answer_counts_as_missing():
    X, classes = mixed_rows()
    model = run_em(X, classes, LatentFamily(Items.of(X, COLUMNS))).mixture
    rows = np.array([[0, 9, 3, 1, 1e6], [0, np.nan, 3, 1, 1e6], [np.nan] * 5])
    unseen, missing, empty = model.posteriors(rows)
    np.testing.assert_allclose(unseen, missing)
    np.testing.assert_allclose(empty, model.weights)
