"""How a sample departs from what the other samples predict for it. Log counts are samples × genes."""

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.stats.glm.linear import LinearModel


def standing_out(logs: Floats, hit_logs: Floats, signs: Floats, model: LinearModel) -> Floats:
    """Score each sample without a refit: by its noise, or by how far it lies along the hits' changes.

    `hit_logs` are the log counts of the hits, and `signs` the directions of their changes.
    """
    scores = [np.mean(_scaled_residuals(logs, model) ** 2, axis=1)]
    if len(signs):
        scores.append(np.abs(_scaled_residuals(hit_logs, model) @ signs))
    return np.max([(each - np.median(each)) / (each.std() + 1e-12) for each in scores], axis=0)


def _scaled_residuals(logs: Floats, model: LinearModel) -> Floats:
    residuals = logs - model.project(logs)
    return residuals / (residuals.std(axis=0) + 1e-12)


def positions(logs: Floats, matrix: Floats, left_out: Flags, changes: Floats) -> Floats:
    """Place each left-out sample on each gene: at 0 if it is as predicted, at 1 if it is `changes` higher.

    The prediction is that of least squares on the other samples.
    """
    coefficients = np.linalg.lstsq(matrix[~left_out], logs[~left_out], rcond=None)[0]
    return (logs[left_out] - matrix[left_out] @ coefficients) / changes
