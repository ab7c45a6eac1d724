"""A table's fit as JSON values, and back. The fits of formats 1 and 2 are migrated as they are read."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.model.fit import DispersionFit
from deseq_mc.model.hidden_factors import HiddenFactors, LearnedFactors
from deseq_mc.observations import FactorBin
from deseq_mc.priors import (
    BetweenSubjects,
    DispersionPrior,
    LocalCurve,
    Multipliers,
    SharedDispersion,
    Shrinkage,
    Trend,
)

Stored = dict[str, Any]


def describe_fit(fit: DispersionFit) -> Stored:
    """Return all of a fit but the values of its columns."""
    return {**asdict(replace(fit, columns={})), "columns": list(fit.columns)}


def restore_fit(stored: Stored, columns: Sequence[Floats], samples: int) -> DispersionFit:
    """Return the fit of a table with this many samples."""
    shared = _shared(**stored["shared"]) if stored.get("shared") else None
    if stored.get("prior"):
        shared = _migrated(stored["prior"], stored.get("noise"), samples)
    return DispersionFit(
        stored["method"],
        dict(zip(stored["columns"], columns, strict=True)),
        stored["trend"],
        stored["value"],
        stored["shrinkage"] and _shrinkage(**stored["shrinkage"]),
        shared,
        stored.get("latent") and _hidden_factors(**stored["latent"]),
    )


def _shrinkage(trend: Stored, **variances: float) -> Shrinkage:
    return Shrinkage(
        Trend(**{**trend, "curve": trend["curve"] and LocalCurve(**trend["curve"])}), **variances
    )


def _shared(prior: Stored, multipliers: Stored, between: Stored | None) -> SharedDispersion:
    shared = SharedDispersion(DispersionPrior(**prior), Multipliers(**multipliers))
    if between is None:
        return shared
    of_subjects = DispersionPrior(**between["prior"]), between["slope"], Multipliers(**between["multipliers"])
    return replace(shared, between=BetweenSubjects(*of_subjects))


def _hidden_factors(strata: list[Stored | None], unchanged_because: str) -> HiddenFactors:
    def learned(stratum: Stored) -> LearnedFactors:
        bins = tuple(
            FactorBin(log_mean, variance, np.array(axes), np.array(moves), rest)
            for log_mean, variance, axes, moves, rest in stratum["bins"]
        )
        return LearnedFactors(bins, np.array(stratum["factors"]), stratum["share"], stratum["noise_left"])

    return HiddenFactors(
        tuple(learned(stratum) if stratum else None for stratum in strata), unchanged_because
    )


def _migrated(prior: Stored, noise: Stored | None, samples: int) -> SharedDispersion:
    """Convert an older fit, whose multipliers were curves along the mean count, to its nearest."""
    if "within" in prior:
        of_samples, of_subjects = (
            np.maximum(np.mean(prior[units]["at_knots"], axis=1), 1).round(1).tolist()
            for units in ("samples", "subjects")
        )
        multipliers = Multipliers([1.0] * len(of_subjects), of_subjects)
        between = BetweenSubjects(_log_normal(prior["between"]), prior["slope"], multipliers)
        return SharedDispersion(
            _log_normal(prior["within"]), Multipliers([1.0] * samples, of_samples), between
        )
    if noise is None:
        return SharedDispersion(_log_normal(prior), Multipliers.equal(samples))
    logs = np.mean(noise["log_multipliers"], axis=1)[noise["groups"]]
    multipliers = Multipliers(np.exp(logs - logs.min()).round(2).tolist(), [1.0] * samples)
    return SharedDispersion(_log_normal(prior, shift=np.log(np.exp(logs).mean())), multipliers)


def _log_normal(prior: Stored, shift: float = 0) -> DispersionPrior:
    """Match the mean and variance of the log dispersion under a generalised gamma, to second order."""
    variances, skew = 1 / np.array(prior["shapes"]), prior.get("skew", 1.0)
    centres = np.array(prior["locations"]) + skew * variances / 2 + shift
    variances *= 1 + skew**2 * variances / 2
    return DispersionPrior(prior["log_means"], centres.tolist(), variances.tolist(), prior["erratic_odds"])
