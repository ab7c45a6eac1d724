"""Gene sets over the genes of an experiment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from deseq_mc.arrays import Flags, Integers
from deseq_mc.errors import DataError
from deseq_mc.model.columns import arrow_of
from deseq_mc.steps.options.testing import SetOptions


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
