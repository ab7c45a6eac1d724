"""What a fit sees of the data, as one value that is sliced by gene or by sample."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers

BOUNDLESS = 1e14
ENOUGH_READS = 10  # At this mean count, counting adds about as much variance as replicates usually have.


class Observations(NamedTuple):
    """Samples × genes. An array with one column holds for every gene."""

    counts: Floats
    size_factors: Floats  # the offsets, not in logs
    noise: Floats | None = None  # each sample's multiple of the dispersion, but for left-out counts

    @property
    def gene_count(self) -> int:
        """The number of genes."""
        return self.counts.shape[1]

    def of_genes(self, genes: slice | Integers) -> "Observations":
        """Return the data of these genes."""

        def part(values: Floats) -> Floats:
            return values[:, genes] if isinstance(genes, slice) else values.take(genes, axis=1)

        size_factors, noise = self.size_factors, self.noise
        return Observations(
            part(self.counts),
            size_factors if size_factors.shape[1] == 1 else part(size_factors),
            noise if noise is None or noise.shape[1] == 1 else part(noise),
        )

    def of_samples(self, samples: Integers) -> "Observations":
        """Return the data of these samples."""
        noise = None if self.noise is None else self.noise[samples]
        return Observations(self.counts[samples], self.size_factors[samples], noise)

    def with_counts(self, counts: Floats) -> "Observations":
        """Return other counts under the same offsets."""
        return self._replace(counts=counts)

    def without(self, cells: Flags) -> "Observations":
        """Leave these counts out of every fit, by giving them a boundless dispersion."""
        noise = np.where(cells, BOUNDLESS, 1 if self.noise is None else self.noise)
        return self._replace(counts=np.where(cells, 0, self.counts), noise=noise)

    def normalized(self) -> Floats:
        """Return the counts divided by their size factors."""
        return self.counts / self.size_factors

    def shot_noise(self) -> Floats:
        """Return the Poisson variance of a normalised count, over its mean."""
        return np.mean(1 / self.size_factors, axis=0)

    def dispersions(self, of_genes: Floats) -> Floats:
        """Return each count's dispersion, from those of the genes."""
        return of_genes if self.noise is None else self.noise * of_genes


class FactorBin(NamedTuple):
    """How hidden factors change the size factors of genes of like mean.

    A gene's log size factors gain `moves @ axes.T @ residuals + rest * residuals`.
    """

    log_mean: float
    variance: float  # the usual biological one, of a log count
    axes: Floats  # units × axes
    moves: Floats  # units × axes
    rest: float
