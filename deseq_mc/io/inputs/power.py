"""Read the table that `power` wrote."""

import numpy as np

from deseq_mc.errors import DataError, listing
from deseq_mc.io.streams import FilePath
from deseq_mc.io.tabular.formats import open_grid
from deseq_mc.model.power import POWER_COLUMNS, PowerCurve


def read_power_curves(source: FilePath) -> list[PowerCurve]:
    """Read a curve for each fold change and depth, and for each level of `--by`."""
    with open_grid(source) as grid:
        if missing := [name for name in POWER_COLUMNS if name not in grid.header]:
            raise DataError(
                f"plot power draws the table of `deseq-mc power`, and {grid.name} has no column "
                f"{listing(missing)}. Run `deseq-mc power` on the counts first."
            )
        texts = [0] if grid.header[0] not in POWER_COLUMNS else []
        batches = list(grid.batches(texts, [grid.header.index(name) for name in POWER_COLUMNS]))
    rows = np.hstack([np.empty((len(POWER_COLUMNS), 0)), *(batch.numbers for batch in batches)]).T
    if not len(rows) or np.isnan(rows).any() or rows[:, 0].min() <= 0:
        raise DataError(f"The table in {grid.name} lacks numbers. Give it as `deseq-mc power` wrote it.")
    levels = [
        f"{grid.header[0]} {level}" for batch in batches for each in batch.texts for level in each.to_pylist()
    ]
    curves: dict[tuple[str, float, float], list[list[float]]] = {}
    for level, (replicates, fold_change, depth, *shares) in zip(
        levels or [""] * len(rows), rows.tolist(), strict=True
    ):
        curves.setdefault((level, depth, fold_change), []).append([replicates, *shares])
    return [PowerCurve(*key, *np.array(sorted(points)).T) for key, points in curves.items()]
