"""What a user can say about how to read a table of raw counts."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from deseq_mc.errors import UsageError
from deseq_mc.options import Options, option

if TYPE_CHECKING:
    from deseq_mc.model.design.sheet import SampleSheet

DECIMAL_MARKS = {"point": ".", "comma": ","}


class ObjectOptions(Options):
    """Which object of an R file to read."""

    object: Sequence[str] = option(
        "The object to read from a file of R that holds several. Repeat it for the sheet's.",
        "NAME",
        (),
        repeatable=True,
    )


class ReadingOptions(ObjectOptions):
    """The options that say how a table of raw counts is laid out."""

    layer: str | None = option("The assay of an R object that holds the counts.", "NAME")
    transpose: bool = option("The samples are in rows and the genes in columns.", default=False)
    long: Sequence[str] | None = option(
        "The table has a row for each gene and sample, in these three columns.", "GENE SAMPLE COUNT", values=3
    )
    sum_duplicates: bool = option("Add up the rows of a repeated gene id.", default=False)
    assume_counts: bool = option("Accept values that look like TPM, logged or scaled.", default=False)
    decimal: str | None = option(
        "The decimal mark, where a number such as 1,234 leaves it open.",
        "point|comma",
        choices=(*DECIMAL_MARKS.values(), *DECIMAL_MARKS),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.long and self.transpose:
            raise UsageError("--long names the columns of the genes and the samples. Leave out --transpose.")
        object.__setattr__(self, "decimal", DECIMAL_MARKS.get(self.decimal or "", self.decimal))


class ReadOptions(ReadingOptions):
    """Those options, and what a command itself knows about the table."""

    sheet: "SampleSheet | None" = None  # only its samples' columns are read, if they are all there
    keeps_fractions: bool = False  # for --lengths, which rounds the estimates once they are scaled
    holds_factors: bool = False  # for --normalization-factors, whose faults have other remedies


def read_option_file(reader: str, path: Any) -> Any:
    """Read the file that an option names, with the option's `reader`. Only then is that imported."""
    module, function = reader.split(":")
    return getattr(import_module(f"deseq_mc.io.inputs.{module}"), function)(path)
