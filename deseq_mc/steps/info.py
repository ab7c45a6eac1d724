"""The `info` step: what a table holds and how it was made, as JSON values and as text."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from deseq_mc.arrays import Integers
from deseq_mc.model.columns import codes_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import tested_design_if_any
from deseq_mc.model.design.sheet import formula_of
from deseq_mc.model.hits import DEFAULT_PADJ
from deseq_mc.model.results import Results, rows_by_contrast

Description = dict[str, Any]


def describe(table: CountTable | Results) -> Description:
    """Describe a table and its history, as JSON values."""
    facts = _describe_counts(table) if isinstance(table, CountTable) else _describe_results(table)
    return {**facts, "history": [asdict(step) for step in table.history]}


def as_text(description: Description) -> str:
    """Lay out a description for a person to read."""
    lines = _count_lines(description) if description["table"] == "counts" else _result_lines(description)
    steps = [f"  {step['name']} {_settings(step['settings'])}".rstrip() for step in description["history"]]
    return "\n".join([*lines, *(["", "History:", *steps] if steps else [])]) + "\n"


def _describe_counts(table: CountTable) -> Description:
    experiment, normalization, fit = table.experiment, table.normalization, table.fit
    formula, design = experiment and formula_of(experiment), tested_design_if_any(table)
    return {
        "table": "counts",
        "genes": table.genes.num_rows,
        "expressed_genes": int(np.count_nonzero(table.expressed())),
        "text_columns": table.genes.column_names[1:],
        "samples": list(table.samples),
        "reads": [int(total) for total in table.counts.sum(axis=1)],
        "size_factors": normalization and normalization.size_factors.tolist(),
        "normalization": normalization and normalization.method,
        "sheet": experiment and {name: list(values) for name, values in experiment.sheet.columns.items()},
        "design": formula and str(formula),
        "factor": design and design.factor,
        "numeric": list(experiment.numeric) if experiment else [],
        "dispersion": fit and {"method": fit.method, "trend": fit.trend, "value": fit.value},
        "latent": _shared_variation(table) if experiment and experiment.latent else None,
    }


def _shared_variation(table: CountTable) -> Description:
    from deseq_mc.steps.latent import shared_variation
    from deseq_mc.steps.normalize import ensure_normalized

    shared = shared_variation(ensure_normalized(table))
    return {**asdict(shared), "summary": str(shared)}


def _describe_results(results: Results) -> Description:
    return {
        "table": "results",
        "rows": results.table.num_rows,
        "sets" if results.is_of_sets else "genes": len(results.table.column(0).unique()),
        "columns": results.table.column_names,
        "contrasts": _contrasts(results),
        "methods": _tally(results, "method"),
        "status": _tally(results, "status"),
    }


def _contrasts(results: Results) -> list[Description]:
    def below(column: str, bound: float, rows: Integers) -> int | None:
        return int(np.count_nonzero(results.numbers(column)[rows] < bound)) if results.has(column) else None

    return [
        {
            "contrast": name,
            "rows": len(rows),
            "tested": below("pvalue", np.inf, rows),
            "hits": below("padj", DEFAULT_PADJ, rows),
        }
        for name, rows in rows_by_contrast(results).items()
    ]


def _tally(results: Results, column: str) -> dict[str, int]:
    if not results.has(column):
        return {}
    codes, names = codes_of(results.column(column))
    return dict(zip(names, np.bincount(codes).tolist(), strict=True))


def _count_lines(facts: Description) -> Iterator[str]:
    samples = facts["samples"]
    genes = f"{facts['genes']:,} genes ({facts['expressed_genes']:,} with reads)"
    yield f"Count table: {genes}, {len(samples):,} samples"
    if facts["text_columns"]:
        yield f"Text columns: {', '.join(facts['text_columns'])}"
    yield f"Design: {facts['design'] or 'not given'}"
    if facts["factor"]:
        yield f"Factor under test: {facts['factor']}"
    if facts["numeric"]:
        yield f"Numeric variables: {', '.join(facts['numeric'])}"
    yield f"Size factors: {facts['normalization'] or 'not estimated'}"
    yield f"Dispersions: {_settings(facts['dispersion']) if facts['dispersion'] else 'not estimated'}"
    if facts["latent"]:
        yield facts["latent"]["summary"]
    yield ""
    columns = [["sample", *samples], ["reads", *(f"{reads:,}" for reads in facts["reads"])]]
    if facts["size_factors"]:
        columns.append(["size factor", *(f"{factor:.7g}" for factor in facts["size_factors"])])
    yield from _aligned([*columns, *([name, *values] for name, values in (facts["sheet"] or {}).items())])


def _result_lines(facts: Description) -> Iterator[str]:
    unit = "sets" if "sets" in facts else "genes"
    yield f"Results: {facts['rows']:,} rows, {facts[unit]:,} {unit}"
    yield f"Columns: {', '.join(facts['columns'])}"
    for key in ("methods", "status"):
        if facts[key]:
            yield f"{key.capitalize()}: " + ", ".join(f"{name} ({n:,})" for name, n in facts[key].items())
    yield ""
    headings = {"contrast": "contrast", "rows": "rows", "tested": "tested", "hits": f"padj < {DEFAULT_PADJ}"}
    yield from _aligned(
        [
            [heading, *("NA" if row[key] is None else str(row[key]) for row in facts["contrasts"])]
            for key, heading in headings.items()
        ]
    )


def _aligned(columns: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _settings(settings: dict[str, Any]) -> str:
    def shown(value: Any) -> str:
        return f"[{len(value):,} values]" if isinstance(value, list) and len(value) > 8 else str(value)

    return " ".join(f"{name}={shown(value)}" for name, value in settings.items() if value not in (None, []))
