"""How a table's normalisation and fit are stored. The fits of formats 1 and 2 are migrated as they are read.

What belongs to the samples stands in the table's description, and the rest in columns: one for each curve
of `--bias`, and one for each sample where the factors were given.
"""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.model.counts import CountTable
from deseq_mc.model.fit import DispersionFit, HiddenFactors, LearnedFactors
from deseq_mc.model.normalization import BiasCurve, GivenFactors, Normalization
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

log = logging.getLogger(__name__)

Stored = dict[str, Any]


def describe_factors(table: CountTable) -> dict[str, Any]:
    """Return the entries of a table's description that its factors need."""
    described: dict[str, Any] = {"normalization": None}
    if normalization := table.normalization:
        described["normalization"] = asdict(replace(normalization, curves=(), given=None))
        del described["normalization"]["curves"], described["normalization"]["given"]
        if curves := normalization.curves:
            described["bias"] = [{"name": c.name, "knots": c.knots, "heights": c.heights} for c in curves]
    if table.given_factors:
        described["given_factors"] = {"include_depth": table.given_factors.include_depth}
    # Until they can have been used. As columns, other programs would take them for samples.
    if table.measures and not table.normalization:
        described["measures"] = {
            name: list(map(str, each.to_pylist())) for name, each in table.measures.items()
        }
    return described


def factor_column_names(metadata: dict[str, Any]) -> list[str]:
    """Name the columns that end a table whose genes have factors of their own."""
    given = metadata["samples"] if "given_factors" in metadata else []
    curves = metadata.get("bias", [])
    return [*(f"bias:{curve['name']}" for curve in curves), *(f"factor:{sample}" for sample in given)]


def factor_columns(table: CountTable) -> list[Floats]:
    """Return the values of those columns."""
    columns = [curve.values for curve in table.normalization.curves] if table.normalization else []
    if given := table.given_factors:
        by_sample = dict(zip(given.samples, given.values, strict=True))
        columns += [by_sample[sample] for sample in table.samples]
    return columns


def restore_factors(
    metadata: dict[str, Any], columns: Sequence[Floats]
) -> tuple[Normalization | None, GivenFactors | None]:
    """Return the factors of the genes whose values in those columns are given."""
    curves = tuple(
        BiasCurve(curve["name"], values, np.array(curve["knots"]), np.array(curve["heights"]))
        for curve, values in zip(metadata.get("bias", []), columns, strict=False)
    )
    given = None
    if stored := metadata.get("given_factors"):
        given = GivenFactors(tuple(metadata["samples"]), np.array(columns[len(curves) :]), **stored)
    if not (stored := metadata["normalization"]):
        return None, given
    factors, controls = np.array(stored["size_factors"], dtype=float), stored.get("control_genes")
    controls = None if controls is None else tuple(controls)
    return Normalization(
        factors, stored["method"], controls, stored.get("sheet_column"), curves, given
    ), given


def describe_fit(fit: DispersionFit) -> Stored:
    """Return all of a fit but the values of its columns."""
    return {**asdict(replace(fit, columns={})), "columns": list(fit.columns)}


def restore_fit(stored: Stored, columns: Sequence[Floats], samples: int) -> DispersionFit:
    """Return the fit of a table with this many samples."""
    shared = _shared(**stored["shared"]) if stored.get("shared") else None
    if stored.get("prior"):
        shared = _migrated(stored["prior"], stored.get("noise"), samples)
        log.info(
            "The table's fit is from an earlier release, and was converted. Only a new fit, from "
            "`dispersion`, can give less weight to a noisy sample."
        )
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
