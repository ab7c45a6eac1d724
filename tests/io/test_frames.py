import numpy as np
import pandas as pd
import pytest

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError
from deseq_mc.io.frames import counts_from_frame, frame_of, results_from_frame, sheet_from_frame
from deseq_mc.io.read import read_counts, read_results

RAW = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]}, index=["7", "9", "11"])


@pytest.fixture(scope="module")
def fitted(testdata):
    return read_counts(testdata / "format-v1/fit.tsv")


@pytest.mark.parametrize(
    "frame",
    [
        RAW,
        RAW.reset_index(),
        RAW.set_axis([7, 9, 11]),
        RAW.set_axis([7, 9, 11]).reset_index(names="GeneID"),
        RAW.reset_index(names="gene").set_index("gene", drop=False),
        RAW.astype("Int64").assign(Length=100, symbol=["x", None, 3]),
        RAW.astype(str),
    ],
)
def test_ids_are_the_index_or_the_first_column(frame):
    table = counts_from_frame(frame)
    assert (table.genes["gene"].to_pylist(), table.samples) == (["7", "9", "11"], ("a", "b"))
    assert table.counts.tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (RAW.replace(5, np.nan), "missing: gene '9', column 'b', row 2"),
        (RAW.replace(5, "x"), "'x' is not a number: gene '9'"),
        (RAW.set_axis(["x", "x", "y"]), "Duplicate gene ids"),
        (RAW.set_axis(["a", "a"], axis=1), "Duplicate sample name"),
        (np.log2(RAW), "logged"),
        (RAW[:0], "empty"),
    ],
)
def test_a_frame_gets_the_checks_of_a_file(frame, message):
    with pytest.raises(DataError, match=message):
        counts_from_frame(frame)


@pytest.mark.parametrize(
    "change",
    [lambda f: f, lambda f: f.reset_index(), lambda f: f.iloc[:, ::-1], lambda f: f.assign(note="x")],
)
def test_a_frame_carries_its_fit_through_a_choice_of_rows(fitted, change):
    frame, rows = frame_of(fitted), np.array([9, 2, 5])
    np.testing.assert_array_equal(frame[list(fitted.samples)].T, fitted.normalized())
    table = counts_from_frame(change(frame.iloc[rows]))
    assert table.genes["gene"].to_pylist() == frame.index[rows].tolist()
    assert (table.experiment, table.history) == (fitted.experiment, fitted.history)
    np.testing.assert_array_equal(table.counts, fitted.counts[:, rows])
    np.testing.assert_equal(vars(table.fit), vars(fitted.take(rows).fit))


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f[:9] * 2,
        lambda f: f.round(),
        lambda f: f.iloc[:, 1:],
        lambda f: f.assign(extra=1),
        lambda f: f.assign(dispersion=0.1),
        lambda f: f.rename(columns={f.columns[0]: f.columns[1], f.columns[1]: f.columns[0]}),
        lambda f: pd.concat([f[:3], f[:3]]),
        lambda f: pd.DataFrame(f.to_dict()),
    ],
)
def test_an_altered_frame_is_refused(fitted, change):
    with pytest.raises(DataError):
        counts_from_frame(change(frame_of(fitted)))


def test_results_are_a_long_frame_with_their_history(saved):
    results = read_results(saved("gene\tpvalue\tstatus\nNA\t0.5\tok\n7\tNA\tall_zero\n")).after(
        "test", seed=0
    )
    frame = frame_of(results)
    assert frame.columns.tolist() == ["gene", "pvalue", "status"]
    for same in (frame, frame.set_index("gene")):
        assert results_from_frame(same).history == results.history
        np.testing.assert_equal(results_from_frame(same).table.to_pydict(), results.table.to_pydict())


@pytest.mark.parametrize("arrange", [lambda f: f, lambda f: f.set_index("Sample").rename_axis(None)])
def test_a_sheets_values_become_text(arrange):
    frame = pd.DataFrame({"dose": [1.0, 0.5], "Sample": ["a", "b"], "group": pd.Categorical(["x", None])})
    sheet = sheet_from_frame(arrange(frame))
    assert (sheet.samples, sheet.columns) == (("a", "b"), {"dose": ("1", "0.5"), "group": ("x", "")})


def test_an_option_that_names_a_file_takes_its_path_or_its_content(demo, saved):
    counts, genes = demo[0][:50], demo[0].index[:3].tolist()
    by_path = api.filter(counts, genes=saved("\n".join(genes)))
    assert by_path.index.tolist() == api.filter(counts, genes=genes).index.tolist() == genes
    lengths = counts * 0 + range(1000, 1900, 100)
    path = saved(lengths.to_csv(sep="\t"))
    assert api.normalize(counts, lengths=path).equals(api.normalize(counts, lengths=lengths))
    with pytest.raises(UsageError, match="`gtf` cannot be a DataFrame"):
        api.run(*demo, gtf=counts)


def test_what_only_the_steps_pass_each_other_is_no_option(demo):
    with pytest.raises(UsageError, match="no option 'ambient'"):
        api.test_pairwise(*demo, ambient=True)
