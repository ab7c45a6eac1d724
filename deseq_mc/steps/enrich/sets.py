"""Gene sets over the genes of an experiment, and their tests as rows of a result table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DataError
from deseq_mc.model.columns import arrow_of, labels_of, repeated_text, single_chunk, text_of
from deseq_mc.model.genes import gene_labels, symbol_column
from deseq_mc.model.results import SMALLEST_PVALUE
from deseq_mc.stats.sets.overlap import leaders_of
from deseq_mc.steps.options.testing import SetOptions

DIRECTIONS = ("up", "down", "mixed", "none")
UP, DOWN, MIXED, NONE = range(4)
CLEAR_MAJORITY = 2 / 3
GROUPED_BELOW = 0.05  # a set with a larger p-value is no finding, and stays alone


class GeneSets(NamedTuple):
    """What the sets are called, and which genes each holds."""

    names: pa.Table  # `set`, and `description` and `namespace` where they are known
    members: csr_array  # sets × genes

    @property
    def sizes(self) -> Integers:
        """The number of genes in each set."""
        return np.diff(self.members.indptr)

    def take(self, rows: Integers) -> "GeneSets":
        """Return the sets at these places."""
        return GeneSets(self.names.take(arrow_of(rows)), self.members[rows])

    def among(self, tested: Flags, options: SetOptions) -> "GeneSets":
        """Keep only the tested genes, and the sets whose number of them is within the limits."""
        sets = self._replace(members=self.members[:, np.flatnonzero(tested)])
        sizes, genes = sets.sizes, sets.members.shape[1]
        kept = np.flatnonzero((sizes >= options.min_size) & (sizes <= min(options.max_size, genes - 1)))
        if not len(kept):
            raise DataError(
                f"No set has from {options.min_size:,} to {options.max_size:,} of the {genes:,} "
                f"tested genes and leaves others to compare with: they have {sizes.min():,} to "
                f"{sizes.max():,}. Change --min-size or --max-size, or give a table with all the genes."
            )
        return sets.take(kept)


def incidence(rows: Sequence[Sequence[int]], width: int) -> csr_array:
    """Return a matrix that has ones in the listed columns of each row."""
    columns = np.array([column for row in rows for column in row], dtype=np.int64)
    starts = np.cumsum([0, *map(len, rows)])
    return csr_array((np.ones(len(columns)), columns, starts), shape=(len(rows), width))


def linked(first: csr_array, second: csr_array) -> csr_array:
    """Return a one wherever a row of the first leads to a column of the second."""
    product = first.tocsr() @ second
    product.data[:] = 1
    return product


class TestedSets(NamedTuple):
    """What a method found of each set."""

    directions: Integers  # places in DIRECTIONS
    effects: Floats
    stats: Floats
    pvalues: Floats
    carriers: csr_array  # sets × genes, each row with its strongest gene first


def majority_directions(carriers: csr_array, signs: Floats) -> Integers:
    """Return for each set the way that most of these genes go. A sign of 0 is no direction."""
    found, up, down = np.diff(carriers.indptr), carriers @ (signs > 0), carriers @ (signs < 0)
    kinds = [up + down == 0, up >= CLEAR_MAJORITY * found, down >= CLEAR_MAJORITY * found]
    return np.select(kinds, [NONE, UP, DOWN], MIXED)


def gene_spellings(genes: pa.Table) -> pa.Table:
    """Return what the columns `genes` and `gene_ids` call each gene. Without names, the first is enough."""
    labels = text_of(gene_labels(genes, np.arange(genes.num_rows)))
    has_names = symbol_column(genes) != genes.column_names[0]
    return pa.table({"genes": labels} | ({"gene_ids": genes.column(0)} if has_names else {}))


def set_rows(sets: GeneSets, spellings: pa.Table, contrast: str, method: str, tested: TestedSets) -> pa.Table:
    """Return a row for each set. `spellings` has a row for each gene that is a column of the sets."""
    rows, carriers = len(tested.pvalues), tested.carriers
    ranked = np.argsort(tested.pvalues.astype(np.float32), kind="stable")  # Rounding must not part twins.
    leaders = leaders_of(carriers, ranked[tested.pvalues[ranked] < GROUPED_BELOW])
    columns = {
        "contrast": repeated_text(contrast, rows),
        "size": arrow_of(sets.sizes.astype(float)),
        "direction": labels_of(tested.directions, DIRECTIONS),
        "effect": arrow_of(tested.effects + 0.0),
        "stat": arrow_of(tested.stats + 0.0),
        "pvalue": arrow_of(np.maximum(tested.pvalues, SMALLEST_PVALUE)),
        "method": repeated_text(method, rows),
        "status": repeated_text("ok", rows),
        "group": sets.names.column("set").take(arrow_of(leaders)),
    }
    for name in spellings.column_names:
        listed = single_chunk(spellings.column(name)).cast(pa.string()).take(arrow_of(carriers.indices))
        lists = pa.LargeListArray.from_arrays(arrow_of(carriers.indptr.astype(np.int64)), listed)
        columns[name] = pc.binary_join(lists, text_of([";"])[0])
    return pa.table([*sets.names.columns, *columns.values()], [*sets.names.column_names, *columns])
