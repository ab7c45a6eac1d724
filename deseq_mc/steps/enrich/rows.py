"""Lay out one contrast's tests of sets as rows of a result table."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.columns import arrow_of, labels_of, text_of
from deseq_mc.model.results import SMALLEST_PVALUE
from deseq_mc.stats.sets.overlap import leaders_of
from deseq_mc.steps.enrich.matching import GeneSets

DIRECTIONS = ("up", "down", "mixed", "none")
UP, DOWN, MIXED, NONE = range(4)
GROUPED_BELOW = 0.05  # a set with a larger p-value is no finding, and stays alone


class TestedSets(NamedTuple):
    directions: Integers  # places in DIRECTIONS
    effects: Floats
    stats: Floats
    pvalues: Floats
    carriers: csr_array  # sets × genes, each row with its strongest gene first


def set_rows(sets: GeneSets, labels: pa.Array, contrast: str, method: str, tested: TestedSets) -> pa.Table:
    """`labels` name the genes that are the columns of the sets."""
    same, carriers = np.zeros(len(tested.pvalues), dtype=np.int8), tested.carriers
    ranked = np.argsort(tested.pvalues.astype(np.float32), kind="stable")  # Rounding must not part twins.
    leaders = leaders_of(carriers, ranked[tested.pvalues[ranked] < GROUPED_BELOW])
    genes = pa.LargeListArray.from_arrays(
        arrow_of(carriers.indptr.astype(np.int64)), labels.take(arrow_of(carriers.indices))
    )
    columns = {
        "contrast": labels_of(same, [contrast]),
        "size": arrow_of(sets.sizes.astype(float)),
        "direction": labels_of(tested.directions, DIRECTIONS),
        "effect": arrow_of(tested.effects + 0.0),
        "stat": arrow_of(tested.stats + 0.0),
        "pvalue": arrow_of(np.maximum(tested.pvalues, SMALLEST_PVALUE)),
        "method": labels_of(same, [method]),
        "status": labels_of(same, ["ok"]),
        "group": sets.names.column("set").take(arrow_of(leaders)),
        "genes": pc.binary_join(genes, text_of([";"])[0]),
    }
    return pa.table([*sets.names.columns, *columns.values()], [*sets.names.column_names, *columns])
