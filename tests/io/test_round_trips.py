"""Tables that deseq-mc wrote come back exactly, or not at all."""

import json
import re
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deseq_mc.errors import DataError
from deseq_mc.io.read import read_counts, read_results, read_table
from deseq_mc.io.write import write_table
from deseq_mc.model.counts import CountTable, Normalization
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from deseq_mc.model.fit import DispersionFit
from deseq_mc.model.results import Results
from deseq_mc.priors import DispersionPrior, Multipliers, SharedDispersion

AWKWARD = [
    "NA",
    "",
    " x ",
    "#7",
    "# deseq-mc format: 3",
    '"',
    "a,b",
    "a\tb",
    "a\r\nb",
    "gene",
    "baseMean",
    "pvalue",
    "1",
]
texts = st.sampled_from(AWKWARD) | st.text(
    st.characters(codec="utf-8") | st.sampled_from('\t\n\r," #'), max_size=6
)
extensions = st.sampled_from([".tsv", ".csv", ".tsv.gz", ".parquet"])


def lists(elements, size, **options):
    return st.lists(elements, min_size=size, max_size=size, **options)


@st.composite
def count_tables(draw):
    genes, samples = draw(st.integers(1, 4)), draw(st.integers(1, 3))
    ids = pa.table({"gene": draw(lists(texts, genes, unique=True)), "name": draw(lists(texts, genes))})
    names = tuple(draw(lists(texts, samples, unique=True)))
    counts = np.array(draw(lists(lists(st.integers(0, 10**15), genes), samples)), dtype=float)
    sheet = SampleSheet(names, {draw(texts): tuple(draw(lists(texts, samples)))})
    normalization = Normalization(np.array(draw(lists(st.floats(1e-6, 1e6), samples))), "ratio", ("g",))
    fit = DispersionFit(
        "deseq2",
        {"baseMean": np.array(draw(lists(st.floats(), genes)))},
        shared=SharedDispersion(DispersionPrior([0.0], [-1.5], [0.1], 0.01), Multipliers.equal(2)),
    )
    return CountTable(ids, names, counts, Experiment(sheet, "~ x", None, ("x",)), normalization, fit).after(
        "a", b=1
    )


def through_file(table, extension, read=read_table):
    with tempfile.TemporaryDirectory() as folder:
        write_table(table, Path(folder, "table" + extension))
        return read(Path(folder, "table" + extension))


def assert_same(table, other):
    assert (table.genes, table.samples) == (other.genes, other.samples)
    assert (table.experiment, table.history) == (other.experiment, other.history)
    np.testing.assert_array_equal(table.counts, other.counts)
    np.testing.assert_equal(asdict(table.normalization), asdict(other.normalization))
    np.testing.assert_equal(vars(table.fit), vars(other.fit))


@given(count_tables(), extensions)
def test_any_count_table_comes_back_exactly(table, extension):
    assert_same(through_file(table, extension), table)


@given(st.lists(st.tuples(texts, texts, st.floats()), max_size=4), texts, extensions)
def test_any_results_come_back_exactly(rows, level, extension):
    genes, labels, numbers = (
        pa.array([row[i] for row in rows], kind) for i, kind in enumerate(["string", "string", "f8"])
    )
    table = pa.table(
        {"gene": genes, "baseMean": numbers, f"mean_{level}": numbers, "highest": labels, "pvalue": numbers}
    )
    read = through_file(Results(table), extension, read_results).table
    assert read.schema == table.schema
    np.testing.assert_equal(read.to_pydict(), table.to_pydict())


@pytest.fixture(scope="module")
def stored(testdata):
    folder = testdata / "format-v1"
    return read_counts(folder / "fit.tsv"), {path.suffix: path.read_bytes() for path in folder.glob("fit.*")}


@settings(max_examples=150)
@given(
    st.sampled_from([".tsv", ".parquet"]), st.floats(0, 1, exclude_max=True), st.none() | st.integers(1, 255)
)
def test_a_cut_or_damaged_table_never_gives_other_values(stored, extension, place, damage):
    table, content = stored[0], bytearray(stored[1][extension])
    position = int(place * len(content))
    content[position:] = (
        b"" if damage is None else bytes([content[position] ^ damage]) + content[position + 1 :]
    )
    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        try:
            read = read_counts(file.name)
        except DataError:
            return
    assert damage is not None
    assert_same(read, table)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: "".join(text.splitlines(True)[:-1]), "cut short or edited: it has"),
        (lambda text: text[:-3], "cut short"),
        (lambda text: text + text.splitlines(True)[-1], "cut short or edited"),
        (lambda text: text.replace("format: 1", "format: 99"), "version 99.*Upgrade"),
        (lambda text: re.sub(r"# deseq-mc normalization.*\n", "", text), "cut short or edited"),
        (lambda text: text.replace('"condition"', '"group"'), "cut short or edited"),
        (lambda text: re.sub(r"(?m)^gene\t(\S+)\t(\S+)", r"gene\t\2\t\1", text), "its columns are"),
        (lambda text: re.sub(r"(?m)^#.*\n", "", text), "lost its `#` lines"),
        (lambda text: re.sub(r"(?m)^#.*", lambda m: '"' + m[0].replace('"', '""') + '"', text), "edited"),
    ],
)
def test_an_edited_table_is_refused(read, stored, edit, message):
    with pytest.raises(DataError, match=message):
        read(edit(stored[1][".tsv"].decode()))


@pytest.mark.parametrize("method", ["ratio", "poscounts", "tmm", "total"])
def test_normalised_counts_without_their_comments_are_refused(cli, read, testdata, method):
    written = cli("normalize", testdata / "counts.tsv", "--method", method).stdout
    with pytest.raises(DataError, match="not raw counts"):
        read(re.sub(r"(?m)^#.*\n", "", written))


def test_a_count_edited_under_unit_size_factors_is_refused(read, stored, tmp_path):
    write_table(replace(stored[0], normalization=None), tmp_path / "out.tsv")
    with pytest.raises(DataError, match="totals"):
        read(re.sub(r"(?m)^(gene\w+\t)", r"\g<1>1", (tmp_path / "out.tsv").read_text(), count=1))


RESULTS = pa.table(
    {
        "gene": ["NA", "5'x, y", 'a"b'],
        "maxLog2FoldChange": [np.inf, -np.inf, 0.1],
        "pvalue": [np.nan, 1e-300, 1.0],
    }
)


def test_results_are_plain_and_quoted_only_where_needed(tmp_path):
    write_table(Results(RESULTS).after("test"), tmp_path / "out.tsv")
    expected = 'gene\tmaxLog2FoldChange\tpvalue\nNA\tInf\tNA\n5\'x, y\t-Inf\t1e-300\n"a""b"\t0.1\t1\n'
    assert (tmp_path / "out.tsv").read_text() == expected


def test_parquet_results_have_nulls_and_their_history(tmp_path):
    write_table(Results(RESULTS).after("test", seed=np.int64(1)), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["pvalue"].to_pylist() == [None, 1e-300, 1.0]
    assert read_results(tmp_path / "out.parquet").history == Results(RESULTS).after("test", seed=1).history


@pytest.mark.parametrize(
    "content", ["gene\tpvalue\ng\t1e-1", "gene\tpvalue\tstatus\ng\t0.1\n", "gene\tpvalue"]
)
def test_results_that_end_inside_a_row_are_refused(saved, content):
    with pytest.raises(DataError, match="cut short"):
        read_results(saved(content))


@pytest.mark.parametrize(
    "content",
    [
        '"","pvalue","score"\n"007",0.5,1.50\n"g",NA,NA\n',
        '"pvalue"\t"score"\n"007"\t0.5\t1.50\n"g"\tNA\tNA\n',
        '"";"pvalue";"score"\r\n"007";0,5;1.50\r\n;;\r\n"g";;NA\r\n',
    ],
)
def test_foreign_results_keep_unknown_columns_as_typed(saved, content):
    expected = {"gene": ["007", "g"], "pvalue": [0.5, np.nan], "score": ["1.50", "NA"]}
    np.testing.assert_equal(read_table(saved(content)).table.to_pydict(), expected)


def test_a_first_row_without_a_p_value_is_no_header(saved):
    assert read_results(saved('"","pvalue"\n"a",NA\n"b",0.5\n')).table["gene"].to_pylist() == ["a", "b"]


def test_info_describes_counts_and_results(cli, testdata, stored):
    counts = json.loads(cli("info", testdata / "format-v1/fit.parquet", "--json").stdout)
    assert counts["size_factors"] == stored[0].size_factors.tolist()
    assert (counts["design"], counts["history"][-1]["name"]) == ("~ condition", "dispersion")
    results = "gene\tcontrast\tpvalue\tpadj\na\tx\t0.01\t0.02\nb\tx\tNA\tNA\na\ty\t0.5\t0.5\n"
    assert json.loads(cli("info", "--json", input=results).stdout)["contrasts"] == [
        {"contrast": "x", "rows": 2, "tested": 1, "hits": 1},
        {"contrast": "y", "rows": 1, "tested": 1, "hits": 0},
    ]
    assert "Results: 3 rows, 2 genes" in cli("info", input=results).stdout
