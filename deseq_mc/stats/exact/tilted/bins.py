"""Tilted draws for totals of any size: the tables hold bins of counts, and each draw is scored afresh."""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.exact.importance.walk import Weights, rescaled
from deseq_mc.stats.exact.null import add_up
from deseq_mc.stats.exact.tail_sum import TailSum
from deseq_mc.stats.exact.tilted.law import Tables, draw_places, fit_tilts

_BINS = 96  # from each end


def tilted_walk(tail: TailSum, draws: int, generator: np.random.Generator) -> Weights:
    edges = _edges(tail.total)
    starts, widths = edges[..., :-1], np.diff(edges)
    middles = np.minimum(starts + np.floor(widths / 2), tail.total[:, None])
    log_weights, scores = tail.terms(middles.repeat(tail.conditions, axis=0))
    observed = tail.ordering.scores_of(tail.null, tail.observed)[..., None]
    tables = Tables(middles, log_weights + np.log(widths + 1e-300), scores - observed)
    tilts = fit_tilts(tail, tables)
    chances, log_constants = tables.tilted(tilts)

    def terms(counts: Floats) -> tuple[Floats, Floats, Floats]:
        """Log weights, scores, and claims to a split, which are about 1 / chance."""
        log_weights, scores = tail.terms(counts)
        exponents = log_weights + tilts[0, :, None] * (scores - observed) + tilts[1, :, None] * counts
        return log_weights, scores, np.exp(np.clip(log_constants[..., None] - exponents, -5, 30))

    places = draw_places(tail, chances, draws, generator)
    start, width = (values.take(places % starts.size) for values in (starts, widths))
    counts = start + np.floor(width * generator.random((tail.conditions, 1, draws)))
    rest = tail.total[:, None] - _of_others(counts)
    (log_weights, scores, claims), (rest_weights, rest_scores, rest_claims) = (
        terms(counts),
        terms(np.abs(rest)),
    )
    log_weights = _of_others(log_weights + np.log(width / chances.take(places))) + rest_weights
    log_weights -= np.log1p(_of_others(claims) / rest_claims)
    extreme = (rest >= 0) & (_of_others(scores) + rest_scores >= tail.threshold[:, None])
    return rescaled(np.where(extreme, log_weights, -np.inf))


def _edges(total: Floats) -> Floats:
    """1 x genes x edges, from 0 to past the total. Bins are single counts near 0, and wider further on."""
    steps = np.arange(_BINS + 1.0)
    lower = np.maximum(steps, np.floor(np.expm1(np.log1p(total[:, None] / 2) * steps / _BINS)))
    lower = np.minimum(lower, np.floor(total[:, None] / 2))
    upper = total[:, None] + 1 - lower[:, ::-1]
    return np.concatenate([lower, upper[:, 1:]], axis=1)[None]


def _of_others(values: Floats) -> Floats:
    return add_up(values) - values
