"""What ambient RNA from the other levels of `--by` adds to one level's samples."""

from dataclasses import dataclass

from deseq_mc.arrays import Floats

AMBIENT = "ambient:"  # A status starts so, and goes on with the level that the RNA comes from.


@dataclass(frozen=True)
class AmbientRna:
    """One level's ambient RNA, in the genes of which it is a good part.

    Genes and samples are found by name, so it outlasts a subset.
    """

    genes: tuple[str, ...]
    sources: tuple[str, ...]  # for each gene, the level that has most of its reads
    samples: tuple[str, ...]
    observed: Floats  # samples × genes, as shares of a sample's reads
    expected: Floats  # the same, from ambient RNA alone
