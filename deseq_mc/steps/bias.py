"""`--bias`: give each sample its own curve along properties of the genes, and say when that would help."""

import logging
import re
import shlex
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Flags, Floats
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.columns import Column, numpy_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.headings import plain_name
from deseq_mc.model.names import spellings_of
from deseq_mc.model.normalization import ABUNDANCE, BiasCurve
from deseq_mc.model.numbers import MISSING, plain_number
from deseq_mc.stats.samples.bias import SHAPES, CurveBasis, own_curves, variance_explained
from deseq_mc.stats.samples.size_factors import FEWEST_GENES
from deseq_mc.steps.experiment.composition import Composition

log = logging.getLogger(__name__)

GC_OR_LENGTH = re.compile(r"(?:^|_)(?:gc|len|width)(?:_|$)|length|gc_?(?:content|percent|pct)")
WORTH_SAYING = 0.1  # of the variance among replicates
DECIMALS = 8  # of the stored heights, beyond which they depend on the order of the genes


def gene_properties(table: CountTable, names: Sequence[str], factors: Floats) -> dict[str, Floats]:
    """Return the value of each gene under each name. A gene that lacks one gets NaN under all."""
    columns = _columns(table)
    properties = {}
    for name in names:
        alike = spellings_of(name, columns)
        if name == ABUNDANCE or (not alike and name.casefold() == ABUNDANCE):
            properties[ABUNDANCE] = sum(map(np.divide, table.counts, factors)) / len(factors)
        elif len(alike) == 1:
            properties[alike[0]] = _numbers(alike[0], columns[alike[0]], table)
        else:
            raise UsageError(
                f"--bias {name}: the table has no such column. Choose from "
                f"{listing([*columns, ABUNDANCE], most=20)}, or add it with `annotate --table FILE` or "
                "`run --table FILE`."
            )
    unknown = np.isnan(list(properties.values())).any(axis=0)
    return {name: np.where(unknown, np.nan, values) for name, values in properties.items()}


def fit_curves(
    table: CountTable, factors: Floats, names: Sequence[str], level: Callable[[Floats], Floats] | None
) -> tuple[BiasCurve, ...]:
    """Fit the curves that multiply these size factors.

    The unchanged genes set their level, unless `level` is given: it turns counts into size factors.
    """
    properties = gene_properties(table, names, factors)
    known = ~np.isnan(next(iter(properties.values())))
    composition = Composition(table, factors, known)
    fit = composition.fit
    basis = _checked_basis({name: values[fit.genes] for name, values in properties.items()}, known)
    ridged = [column for term in composition.terms for column in term.columns]
    coefficients = own_curves(fit, basis.columns, ridged) + composition.ridges(basis.columns, level is None)

    def curves() -> tuple[BiasCurve, ...]:
        heights = basis.heights(coefficients - coefficients.mean(axis=0))
        return tuple(
            BiasCurve(name, values, basis.knots[name], each.round(DECIMALS))
            for (name, values), each in zip(properties.items(), heights, strict=True)
        )

    if level is not None:
        logs = np.zeros_like(table.counts)
        for curve in curves():
            curve.add_to(logs)
        coefficients[:, 0] += np.log(level(table.counts / np.exp(logs)) / factors)
    if lacking := np.count_nonzero(~known & table.expressed()):
        log.log(
            logging.WARNING if lacking > np.count_nonzero(known & table.expressed()) else logging.INFO,
            f"{lacking:,} genes with reads lack a value of {listing(properties)}, "
            "and keep the plain size factor.",
        )
    return curves()


def advise_bias(table: CountTable) -> None:
    """Say what `--bias` would gain, if a normalised table has GC or length and its libraries follow them."""
    if table.normalization is None or table.normalization.is_by_gene:
        return
    names = [name for name in _columns(table) if GC_OR_LENGTH.search(plain_name(name))]
    usable = [name for name in names if _is_usable(table, name)]
    if not usable:
        return
    properties = gene_properties(table, usable, table.size_factors)
    known = ~np.isnan(properties[usable[0]])
    fit = Composition(table, table.size_factors, known).fit
    try:
        basis = _checked_basis({name: values[fit.genes] for name, values in properties.items()}, known)
    except DataError:  # The option would be refused, so it is not advised.
        return
    if (share := variance_explained(fit, basis.columns)) >= WORTH_SAYING:
        flags = " ".join(f"--bias {shlex.quote(name)}" for name in usable)
        log.info(
            f"The libraries differ in their bias along {listing(usable)}. {flags} would take out about "
            f"{share:.0%} of the variance among replicates, "
            f"which is worth {share / (1 - share):.0%} more samples."
        )


def _columns(table: CountTable) -> dict[str, Column]:
    """Return what the table knows of its genes, by name."""
    texts = dict(zip(table.genes.column_names[1:], table.genes.columns[1:], strict=True))
    return {**table.measures, **texts}


def _is_usable(table: CountTable, name: str) -> bool:
    try:
        values = _numbers(name, _columns(table)[name], table)[table.expressed()]
    except DataError:
        return False
    return bool(2 * np.count_nonzero(np.isnan(values)) < len(values))


def _numbers(name: str, column: Column, table: CountTable) -> Floats:
    """Read a column of text. A gene that `annotate` found on several rows gets the mean of its values."""
    try:
        values = numpy_of(column.cast(pa.float64()))
    except pa.ArrowInvalid:
        cells = column.to_pylist()
        numbers = {cell: _number(cell) for cell in set(cells)}
        if (row := next((i for i, cell in enumerate(cells) if numbers[cell] is None), None)) is not None:
            raise DataError(
                f"--bias {name} needs numbers, and gene '{table.genes.column(0)[row]}' has '{cells[row]}'. "
                "Correct that cell, or leave it empty."
            ) from None
        values = np.array([numbers[cell] for cell in cells])
    return np.where(np.isfinite(values), values, np.nan)


def _number(cell: str) -> float | None:
    parts = [plain_number(part.strip().removesuffix("%")) for part in cell.split(";")]
    if cell in MISSING or cell in ("-", "."):
        return np.nan
    return None if None in parts else sum(part or 0 for part in parts) / len(parts)


def _checked_basis(properties: dict[str, Floats], known: Flags) -> CurveBasis:
    genes, needed = len(next(iter(properties.values()))), FEWEST_GENES * (1 + SHAPES * len(properties))
    if genes < needed:
        raise DataError(
            f"--bias needs {needed} well-measured genes with a value of {listing(properties)}. The table has "
            f"{np.count_nonzero(known):,} genes with a value, and {genes} of them have reads enough. "
            "Use the whole table, or leave out --bias."
        )
    basis = CurveBasis(properties)
    if flat := [name for name, knots in basis.knots.items() if len(knots) < 2]:
        raise DataError(f"--bias {flat[0]}: nearly all genes have the same value. Leave it out.")
    return basis
