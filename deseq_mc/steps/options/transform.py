"""The options of `transform`."""

from deseq_mc.options import Options, option
from deseq_mc.steps.options.fitting import TRENDS


class TransformOptions(Options):
    method: str = option(
        "DESeq2's variance-stabilising transform, its regularised log, or log2(normalised count + 1).",
        default="vst",
        choices=("vst", "rlog", "log2"),
    )
    fit: str | None = option(
        "The dispersion trend that vst and rlog rest on. [default: as `dispersion` was run, or parametric]",
        choices=TRENDS,
    )
    blind: bool = option("Fit that trend as if all samples were replicates, or to the design.", default=True)
    remove_batch: str | None = option("Subtract this sheet column's effect, keeping the design's.", "COLUMN")
