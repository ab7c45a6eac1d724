"""How a table's normalisation is stored: what belongs to samples in its description, the rest in columns.

A curve needs one column, the property of each gene. Given factors need a column for each sample.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.model.counts import CountTable
from deseq_mc.model.normalization import BiasCurve, GivenFactors, Normalization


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
