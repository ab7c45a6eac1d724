import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError

COLUMNS = ("gene", "sample", "count")
WIDE = {
    "a": {"g1": 1, "g2": 0, "007": 30},
    "2": {"g1": 4, "g2": 5, "007": 60},
    "c d": {"g1": 7, "g2": 8, "007": 9},
}
ROWS = [(gene, sample, count) for sample, counts in WIDE.items() for gene, count in counts.items()]


def text(rows=ROWS, header="gene,sample,count", row="{0},{1},{2}"):
    return "\n".join([header, *(row.format(*each) for each in rows), ""])


def by_name(table):
    genes = table.genes["gene"].to_pylist()
    return {s: dict(zip(genes, row, strict=True)) for s, row in zip(table.samples, table.counts, strict=True)}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20, deadline=None)
@given(st.permutations(ROWS))
def test_rows_in_any_order_give_the_wide_table(read, rows):
    table = read(
        text(rows, "Sample,group,tpm,symbol,count,gene", "{1},of {1},0.5,name of {0},{2},{0}"), long=COLUMNS
    )
    assert by_name(table) == WIDE
    assert table.genes.column_names == ["gene", "symbol"]
    assert all(row["symbol"] == f"name of {row['gene']}" for row in table.genes.to_pylist())


def test_a_sheet_chooses_samples_and_a_frame_or_a_pipe_may_be_long(read, cli):
    assert read(text(), samples=("a", "2"), long=COLUMNS).samples == ("a", "2")
    frame = pd.DataFrame(ROWS, columns=COLUMNS)
    assert api.filter(frame, long=COLUMNS, min_count=0).to_dict() == WIDE
    assert cli("import", "-", "--long", *COLUMNS, input=text()).stdout.splitlines()[3] == "007\t30\t60\t9"


def test_absent_rows_are_zeros_only_where_no_zero_is_listed(read, caplog):
    assert by_name(read(text([row for row in ROWS if row[2]]), long=COLUMNS)) == WIDE
    assert "taken for 0" in caplog.text
    with pytest.raises(DataError, match="no row for 1 of its 9 counts, such as gene '007' in sample 'c d'"):
        read(text(ROWS[:-1]), long=COLUMNS)


def test_a_repeated_pair_is_refused_or_summed(read):
    with pytest.raises(DataError, match=r"gene 'g1' in sample 'a': lines 2, 11"):
        read(text([*ROWS, ROWS[0]]), long=COLUMNS)
    assert by_name(read(text([*ROWS, ROWS[0]]), long=COLUMNS, sum_duplicates=True))["a"]["g1"] == 2


@pytest.mark.parametrize("options", [{}, {"sum_duplicates": True}, {"samples": ("a", "2")}])
@pytest.mark.parametrize(
    ("header", "row", "advice"),
    [
        ("gene,sample,count", "{0},{1},{2}", "gene sample count"),
        ("Sample ID,gene_id,tpm,reads", "{1},{0},0.5,{2}", "gene_id 'Sample ID' reads"),
        ("Var1,Var2,Freq", "{0},{1},{2}", "Var1 Var2 Freq"),
        ("mouse,orf,umis", "{1},{0},{2}", "orf mouse umis"),
    ],
)
def test_a_long_table_is_told_the_option(read, header, row, advice, options):
    rows = [(f"g{gene}", sample, gene) for sample in ("a", "2", "x", "y") for gene in range(70)]
    with pytest.raises(DataError, match=f"--long {advice}$"):
        read(text(rows, header, row), **options)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (text(), {"long": ("gene", "library", "count")}, "no column 'library'"),
        (text(), {"long": ("gene", "gene", "count")}, "three different"),
        (text(), {"long": COLUMNS, "transpose": True}, "Leave out --transpose"),
        (text([*ROWS, ("g3", "", 1)]), {"long": COLUMNS}, "Line 11 .* no sample"),
        (text([*ROWS, ("g3", "a", -1)]), {"long": COLUMNS}, "negative.*line 11"),
    ],
)
def test_faults_are_named(read, content, options, message):
    with pytest.raises((DataError, UsageError), match=message):
        read(content, **options)
