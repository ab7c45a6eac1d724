"""The options of `transform`."""

from deseq_mc.options import Options, option
from deseq_mc.steps.options.fitting import TRENDS


class TransformOptions(Options):
    method: str = option(
        "DESeq2's variance-stabilising transform, blind to the design, or log2(normalised count + 1).",
        default="vst",
        choices=("vst", "log2"),
    )
    fit: str | None = option(
        "The dispersion trend that vst rests on. [default: as `dispersion` was run, or parametric]",
        choices=TRENDS,
    )
    remove_batch: str | None = option("Subtract this sheet column's effect, keeping the design's.", "COLUMN")
