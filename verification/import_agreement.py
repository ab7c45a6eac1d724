"""`import` against tximport, and the files that tools write against pandas told exactly how to read each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from deseq_mc import api
from deseq_mc.io.inputs.annotation import read_tx2gene
from deseq_mc.io.inputs.quantifiers import read_sample_file
from deseq_mc.io.inputs.sample_sheet import read_sheet
from deseq_mc.io.read import read_counts
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.importing import import_samples
from deseq_mc.steps.options.experiment import ExperimentOptions
from verification.harness import Check, Context, run_r

ROUNDING = 0.5 + 1e-6
# Each table, its separator, the lines above its header, and the columns between the ids and the samples.
TABLES = {
    "featurecounts_yeast/yeast_counts_all_chr.txt": ("\t", 1, 5),
    "geo_supplementary/GSE60450_Lactation-GenewiseCounts.txt": ("\t", 0, 1),
    "nfcore_tiny/salmon.merged.gene_counts.tsv": ("\t", 0, 1),
    "pasilla/pasilla_gene_counts.tsv": ("\t", 0, 0),
    "r_writers/write_csv.csv": (",", 0, 0),
    "r_writers/write_csv2.csv": (";", 0, 0),
    "r_writers/write_table_default.txt": (" ", 0, 0),
    "r_writers/write_table_tab.tsv": ("\t", 0, 0),
    "trinity/candidate.Trinity_trans.counts.matrix": ("\t", 0, 0),
    "wong_rpos/allCounts_new.txt": ("\t", 0, 0),
}
HTSEQ_TOTALS = 5


def checks(context: Context) -> Iterator[Check]:
    raw = context.real("raw")
    for name, form in TABLES.items():
        yield _table_check(raw, name, *form)
    yield _htseq_check(raw)
    yield _pasilla_check(raw)
    run_r(Path(__file__).with_name("tximport.R"), raw, context.work)
    salmon = sorted(raw.glob("salmon/*/quant.sf"))
    merged = [
        pd.read_csv(context.work / f"tximport-merged-{name}.csv", index_col=0)
        for name in ("counts", "length")
    ]
    imports = {
        "salmon": _imported(salmon, tx2gene=read_tx2gene(raw / "salmon/tx2gene.csv")),
        "transcripts": _imported(salmon, transcripts=True),
        "rsem": _imported(sorted(raw.glob("rsem/*"))),
        "lengths": api.filter(merged[0], lengths=merged[1], min_count=0),
    }
    for name, ours in imports.items():
        theirs = pd.read_csv(context.work / f"tximport-{name}.csv", index_col=0)
        distance = (ours - theirs).abs().to_numpy().max()  # NaN, and so a failure, if the names differ
        yield Check(
            f"{name}: largest distance from tximport", distance, at_most=ROUNDING, beside=_shape(ours)
        )


def _table_check(raw: Path, name: str, separator: str, skipped: int, between: int) -> Check:
    expected = pd.read_csv(raw / name, sep=separator, skiprows=skipped, index_col=0).iloc[:, between:]
    expected.columns = expected.columns.str.replace(r"^\.\./STAR/|-Aligned\.out\.sam$", "", regex=True)
    table = set_experiment(read_counts(raw / name), None, ExperimentOptions())
    ours = pd.DataFrame(table.counts.T, table.genes["gene"].to_pylist(), table.samples)
    return _same_cells(name, ours, expected.round().rename(index=str))


def _htseq_check(raw: Path) -> Check:
    paths = sorted(raw.glob("htseq_old_yeast/*"))
    columns = {
        path.name.removesuffix(".bam.gbgout"): pd.read_csv(path, sep="\t", header=None, index_col=0)[1]
        for path in paths
    }
    return _same_cells("htseq_old_yeast", _imported(paths), pd.DataFrame(columns)[:-HTSEQ_TOTALS])


def _pasilla_check(raw: Path) -> Check:
    """Check that each row of pasilla's own sheet, whose names end in `fb`, finds its column of counts."""
    counts, sheet = raw / "pasilla/pasilla_gene_counts.tsv", raw / "pasilla/pasilla_sample_annotation.csv"
    table = set_experiment(read_counts(counts), read_sheet(sheet), ExperimentOptions())
    # Each row has its own value of "exon counts", which shows the row that a column was joined to.
    ours = pd.DataFrame(table.counts.T, columns=table.experiment.sheet.values("exon counts"))
    rows, columns = pd.read_csv(sheet, dtype=str), pd.read_csv(counts, sep="\t")
    expected = columns[rows["file"].str.removesuffix("fb")].set_axis(rows["exon counts"], axis=1)
    return _same_cells("pasilla with its own sheet", ours, expected)


def _imported(paths: list[Path], **options) -> pd.DataFrame:
    return import_samples(map(read_sample_file, paths), **options).to_pandas().set_index("gene")


def _same_cells(name: str, ours: pd.DataFrame, expected: pd.DataFrame) -> Check:
    same_names = list(ours.index) == list(expected.index) and list(ours.columns) == list(expected.columns)
    wrong = np.count_nonzero(ours.to_numpy() != expected.to_numpy()) if same_names else expected.size
    return Check(f"{name}: cells misread", wrong, at_most=0, beside=_shape(ours))


def _shape(frame: pd.DataFrame) -> str:
    return f"{len(frame):,} x {frame.shape[1]}"
