import bz2
import gzip
import io
import lzma

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from deseq_mc.errors import DataError
from deseq_mc.io import streams
from deseq_mc.io.read import read_counts
from deseq_mc.io.tabular import grid, limits, text_input
from deseq_mc.io.tabular.dialect import split_rows

GENES = ["NA", "nan", "007", "1E5", "#7", "5'x", "µ-1"]
SAMPLES = ("a1", "a2", "b 1")
COUNTS = [
    [10, 0, 3],
    [870, 1255, 990],
    [5, 7, 9],
    [100000, 90000, 3000000000],
    [1, 2, 3],
    [40, 50, 61],
    [0, 0, 0],
]
ROWS = [["gene", *SAMPLES], *([gene, *map(str, counts)] for gene, counts in zip(GENES, COUNTS, strict=True))]
FRAME = pd.DataFrame(COUNTS, index=GENES, columns=SAMPLES)


def text(rows=ROWS, delimiter="\t", end="\n", cell=str):
    return "".join(delimiter.join(map(cell, row)) + end for row in rows)


def numbers_as(spell, delimiter="\t"):
    return text(
        [ROWS[0], *([row[0], *(spell(int(cell)) for cell in row[1:])] for row in ROWS[1:])], delimiter
    )


def with_column(position, name, value):
    return text([[*row[:position], value if i else name, *row[position:]] for i, row in enumerate(ROWS)])


def workbook(as_text=None):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("empty")
        notes = book.add_worksheet("notes")
        notes.write_column(0, 0, ["Exported by", "Organism", "Reads"])
        notes.write_column(0, 1, ["a core facility", "mouse", "paired"])
        sheet = book.add_worksheet("counts")
        sheet.write(0, 1, "Raw counts")
        sheet.write_row(2, 1, ROWS[0])
        for row, (gene, counts) in enumerate(zip(GENES, COUNTS, strict=True), 3):
            sheet.write_row(row, 1, [gene, *((as_text or {}).get(count, count) for count in counts)])
    return file.getvalue()


CLEAN = text()
quoted = '"{}"'.format
FORMS = {
    "clean": CLEAN,
    "comma": text(delimiter=","),
    "comma and space": text(delimiter=", ", cell=quoted),
    "semicolon and decimal comma": numbers_as("{},00".format, ";"),
    "aligned with spaces": text(delimiter="   ", cell=quoted),
    "write.table": text([SAMPLES, *ROWS[1:]], " ", cell=quoted),
    "quoted": text(cell=quoted),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip in two members": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "fast bzip2": bz2.compress(CLEAN.encode(), compresslevel=1),
    "xz": lzma.compress(CLEAN.encode()),
    "xlsx": workbook(),
    "parquet with an index": FRAME.to_parquet(),
    "parquet": FRAME.reset_index(names="id").to_parquet(),
    "short header": text([SAMPLES, *ROWS[1:]]),
    "empty first cell": text([["", *SAMPLES], *ROWS[1:]]),
    "header as a comment": "#" + CLEAN,
    "title": "Counts, run 7\t\t\t\n\t\t\t\nExported\t2024\n\n" + CLEAN,
    "group row above": "\ta\t\tb\n" + CLEAN,
    "sep line": "sep=;\n" + text(delimiter=";"),
    "comments": "# made by a script\n" + CLEAN + "# end\n",
    "empty rows": text([*ROWS[:3], [""] * 4, [], *ROWS[3:], [""] * 4]),
    "trailing separators": text(end="\t\t\n"),
    "trailing separators in rows only": CLEAN[: CLEAN.index("\n") + 1] + text(ROWS[1:], end="\t\n"),
    "stray spaces": text(cell=" {} ".format),
    "row numbers": FRAME.reset_index(names="gene").to_csv(),
    "ids last": text([[*row[1:], row[0]] for row in ROWS]),
    "ids last, as symbols": text([[*row[1:], "symbol" if i == 0 else row[0]] for i, row in enumerate(ROWS)]),
    "row numbers with gaps": FRAME.reset_index(names="symbol").set_axis([9, 2, 3, 40, 11, 5, 8]).to_csv(),
    "row numbers twice": FRAME.reset_index(names="symbol").reset_index(names="Unnamed: 0").to_csv(),
    "fenced": f"```tsv\n{CLEAN}```\n",
    "biotypes first": with_column(0, "gene_biotype", "lncRNA"),
    "shared labels first": with_column(0, "kind", "coding"),
    "gtex": "#1.3\n7\t3\t2\t0\n"
    + text(
        [
            [i - 1, row[0], "x", *row[1:]] if i else ["id", "Name", "Description", *SAMPLES]
            for i, row in enumerate(ROWS)
        ]
    ),
    "htseq with attributes": text(
        [
            ["", "", "", *(f"{name}.bam" for name in SAMPLES)],
            *([row[0], 7, "x", *row[1:]] for row in ROWS[1:]),
        ]
    ),
    "escaped quotes": text([[*row, 'a 5\\" b\\"'] for row in ROWS], cell=quoted),
    "escaped quotes between spaces": text([[*row, 'a 5\\" b\\"'] for row in ROWS], " ", cell=quoted),
    "a backslash ends a cell": text([[*row, "C:\\"] for row in ROWS], cell=quoted),
    "xlsx with a number left as text": workbook({1255: "1.255"}),
    "exponents": numbers_as("{:.4e}".format),
    "thousands commas": numbers_as("{:,}".format),
    "thousands points": numbers_as(lambda count: f"{count:,}".replace(",", "."), ";"),
    "thousands spaces": numbers_as(lambda count: f"{count:,}".replace(",", "\u202f")),
    "gct 1.2": "#1.2\n7\t3\n" + with_column(1, "Description", "na"),
    "gct 1.3": "#1.3\n7\t3\t1\t1\n"
    + with_column(1, "band", "4").replace("b 1\n", "b 1\ndose\tna\t1\t1\t2\n"),
    "length": with_column(1, "Length", "1200"),
    "length last": with_column(4, "gene_length", "1200"),
    "entrez ids": with_column(1, "EntrezID", "7157"),
    "htseq totals": CLEAN + "__no_feature\t9\t9\t9\nambiguous\t1\t1\t1\nN_unmapped\t2\t2\t2\n",
    "row of sums": CLEAN + text([["Total", *FRAME.sum()]]),
    "estimates": numbers_as(lambda count: f"{count + 0.25 * (count % 2)}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, form):
    table = read(FORMS[form])
    assert table.genes["gene"].to_pylist() == GENES
    assert table.samples == SAMPLES
    assert table.counts.T.tolist() == COUNTS
    assert table.counts.flags.c_contiguous


@pytest.mark.parametrize("form", ["clean", "crlf", "cr", "utf-16", "xlsx", "parquet", "gzip in two members"])
def test_a_pipe_is_read_by_content(cli, form):
    content = FORMS[form]
    assert cli("info", input=content).stdout == cli("info", input=CLEAN).stdout != ""


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_blocks_join_up_and_lines_are_counted_across_them(read, monkeypatch, end):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 333)
    monkeypatch.setattr(text_input, "FEWEST_LINES", 20)
    rows = [
        ["gene", "name", "a", "b"],
        *([f"g{i}", '"two\nlines"' if i % 50 == 9 else "x", i, 2 * i] for i in range(400)),
    ]
    assert read(text(rows, end=end)).counts.tolist() == [list(range(400)), list(range(0, 800, 2))]
    with pytest.raises(DataError, match="'last', column 'b', line 410"):
        read(text([*rows, ["last", "x", 1, -1]], end=end))


def test_featurecounts_keeps_extra_attributes_and_shortens_paths(read):
    header = "Geneid Chr Start End Strand Length gene_name level ../x/A-Aligned.out.sam /d/B.sorted.bam"
    table = read(
        "# Program:featureCounts\n"
        + text([header.split(), ["g1", "1;1", "5;9", "7;20", "+;+", "15", "TP53", "2", "3", "4"]])
    )
    assert table.samples == ("A", "B")
    assert table.genes.to_pylist() == [{"gene": "g1", "gene_name": "TP53", "level": "2"}]
    assert table.counts.tolist() == [[3], [4]]


def test_files_of_one_name_are_told_apart_by_their_folders(read):
    assert read("gene\tx/wt/Aligned.out.bam\tx/ko/Aligned.out.bam\ng\t1\t2\n").samples == ("wt", "ko")


def test_a_sheet_decides_which_columns_are_samples(read):
    table = read("gene\tstart\tGC\tlogFC\ng1\t1\t2\t-0.5\ng2\t3\t4\tNA\n", samples=("GC", "start"))
    assert (table.samples, table.counts.tolist()) == (("start", "GC"), [[1, 3], [2, 4]])


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("sgRNA\tGene\ta\tb\n1\tX\t5\t6\n2\tX\t7\t8\n3\tY\t1\t2\n", ["1", "2", "3"]),
        (",symbol,a,b\n672,BRCA1,5,6\n7157,TP53,7,8\n", ["672", "7157"]),
        (",gene_id,a,b\n672,x,5,6\n7157,y,7,8\n", ["x", "y"]),
        (",entrez,a,b\n0,672,5,6\n1,7157,7,8\n", ["672", "7157"]),
        (",X,a,b\n1,672,5,6\n2,7157,7,8\n", ["672", "7157"]),
        ("RNA,gene_id,a,b\nm,x,5,6\nt,y,7,8\nm,z,1,2\n", ["x", "y", "z"]),
        ("chr,start,end,name,a,b\n1,100,200,x,5,6\n2,300,400,y,7,8\n", ["x", "y"]),
    ],
)
def test_numbers_in_the_first_column_may_be_ids(read, content, ids):
    table = read(content)
    assert (table.genes["gene"].to_pylist(), table.samples) == (ids, ("a", "b"))


@pytest.mark.parametrize("name", ["GC", "pos", "start"])
def test_the_values_tell_a_sample_from_a_measure_of_the_same_name(read, demo, name):
    counts = demo[0].rename(columns={"A2": name})
    assert read(counts.to_csv()).samples == tuple(counts)
    counts[name] = np.random.default_rng(0).integers(30, 70 if name == "GC" else 10**7, len(counts))
    assert read(counts.to_csv()).samples == tuple(counts.drop(columns=name))


def test_a_table_without_ids_is_refused(read, demo):
    with pytest.raises(DataError, match="no gene ids: its first column, 'A1'"):
        read(demo[0].to_csv(index=False))


@given(st.lists(st.text('ab" ', min_size=1).map("x{}x".format), min_size=1, max_size=4), st.booleans())
def test_quotes_are_read_whether_doubled_or_escaped(texts, is_escaped):
    line = "\t".join('"{}"'.format(cell.replace('"', '\\"' if is_escaped else '""')) for cell in texts)
    assert next(split_rows(line, "\t")).cells == texts


def test_a_total_is_dropped_only_if_it_is_one(read, demo):
    assert read(demo[0].assign(Total=demo[0].sum(axis=1)).to_csv()).samples == tuple(demo[0])
    with pytest.raises(DataError, match=r"'Total'.*sample sheet"):
        read(demo[0].rename(columns={"A2": "Total"}).to_csv())


def test_shallow_counts_are_not_taken_for_logs(read):
    generator = np.random.default_rng(0)
    counts = pd.DataFrame(generator.poisson(generator.uniform(0, 9, (200, 1)), (200, 2)), columns=["a", "b"])
    assert read(counts.to_csv(index_label="gene")).counts.max() < 30


@pytest.mark.parametrize("output", ["out.tsv", "out.parquet"])
def test_unassigned_reads_travel_with_their_samples(cli, saved, tmp_path, output):
    sheet = saved("sample,library\nb 1,y\na1,x\na2,x\n", "sheet")
    counts = saved(CLEAN + "__no_feature\t7\t8\t9\nN_unmapped\t1\t2\t4\n")
    cli("normalize", counts, "-s", sheet, "--collapse", "library", "-o", tmp_path / output)
    assert read_counts(tmp_path / output).unassigned == {
        "x": {"no_feature": 15, "not_aligned": 3},
        "y": {"no_feature": 9, "not_aligned": 4},
    }


def test_a_text_column_cannot_take_the_name_of_a_result_column(read):
    assert read(with_column(1, "status", "KNOWN")).genes.column_names == ["gene", "status.1"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("g1\t870\t1.255\ng2\t3\t4\n", 1255),
        ("g1\t870\t1,255\ng2\t3\t4\n", 1255),
        ("g1\t2\t1.255\ng2\t300\t400\n", 1),
    ],
)
def test_a_genes_other_counts_tell_thousands_from_decimals(read, rows, expected):
    assert read("gene\ta\tb\n" + rows).counts[1, 0] == expected


def test_the_decimal_mark_can_be_given(read):
    content = "gene\ta\tb\ng1\t1,255\t2,100\ng2\t300\t400\n"
    with pytest.raises(DataError, match=r"'1,255' on line 2 .* --decimal"):
        read(content)
    assert read(content, decimal=".").counts[:, 0].tolist() == [1255, 2100]
    assert read(content, decimal=",").counts[:, 0].tolist() == [1, 2]


REFUSALS = {
    "negative": (CLEAN.replace("\t7\t", "\t-7\t"), "negative.*gene '007', column 'a2', line 4"),
    "empty cell": (CLEAN.replace("\t7\t", "\t\t"), "empty.*gene '007', column 'a2', line 4"),
    "NA": (CLEAN.replace("\t7\t", "\tNA\t"), "missing.*gene '007', column 'a2', line 4"),
    "text": (CLEAN.replace("\t7\t", "\t7x\t"), "'7x' is not a number: gene '007', column 'a2', line 4"),
    "infinite": (CLEAN.replace("\t7\t", "\tInf\t"), "above the limit.*line 4"),
    "short row": (CLEAN.replace("\t7\t9", "\t7"), r"Line 4 .*'007'.* before column 'b 1'"),
    "long row": (CLEAN.replace("\t7\t9", "\t7\t9\t1"), "Line 4 .* 5 fields"),
    "long row like a comment": (CLEAN.replace("#7", "#7\t0"), "Line 6 .* 5 fields"),
    "no id": (CLEAN.replace("007", ""), "Line 4 .* no gene id"),
    "empty sample": (with_column(4, "c", ""), "empty.*column 'c', line 2"),
    "unnamed sample": (CLEAN.replace("\ta2", "\t"), "Column 3 .* no name"),
    "header lacks a name": (CLEAN.replace("\tb 1", ""), "Column 4 .* no name"),
    "open quote": (with_column(1, "name", '"x'), "quotation mark"),
    "duplicate genes": (CLEAN.replace("nan", "007"), r"'007' \(lines 3, 4\).*--sum-duplicates"),
    "duplicate samples": (CLEAN.replace("a2", "a1"), "Duplicate sample name 'a1'.* 2 and 3"),
    "no header": ("g1\t5\t6\ng2\t7\t8\n", "holds counts, not sample names"),
    "transposed": (FRAME.T.to_csv(index_label="sample"), "transposed.*--transpose"),
    "genes as columns": (",ENSG00000000003,ENSG00000000005\ns1,1,2\n", "transposed"),
    "cut gct": ("#1.2\n8\t3\n" + with_column(1, "Description", "na"), "announces 8 genes"),
    "one salmon file": ("Name\tLength\tEffectiveLength\tTPM\tNumReads\nt\t9\t8\t1\t2\n", "deseq-mc import"),
    "one GDC file": ("gene_id\tunstranded\tstranded_first\tstranded_second\ng\t3\t1\t2\n", "deseq-mc import"),
    "recount3": ("##annotation=G026\n##date.generated=2020\n" + CLEAN, "bases, not reads"),
    "hdf5": (b"\x89HDF\r\n\x1a\n\0\0", "deseq-mc pseudobulk"),
    "results": ("gene\tbaseMean\tpvalue\ng\t10\t0.5\n", "holds test results"),
    "nothing": ("", "empty"),
    "blank": ("\n \n", "empty"),
    "header only": ("gene\ta\tb\n", "no genes"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], "cut short or damaged"),
    "cut workbook": (workbook()[:-50], "as a workbook"),
    "binary": (bytes(range(256)) * 9, "not text"),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_a_fault_is_refused_with_its_place(read, fault):
    content, message = REFUSALS[fault]
    with pytest.raises(DataError, match=message):
        read(content)


def test_duplicates_are_summed_on_request(read):
    table = read("gene\tname\ta\nx\tX\t1\ny\tY\t2\nx\tZ\t4\n", sum_duplicates=True)
    assert (table.genes["name"].to_pylist(), table.counts.tolist()) == (["X", "Y"], [[5, 2]])


def test_a_transposed_table_is_known_by_the_sheet_and_read_on_request(read):
    with pytest.raises(DataError, match="--transpose"):
        read(FRAME.T.to_csv(), samples=SAMPLES)
    table = read(FRAME.T.to_csv(), transpose=True, samples=SAMPLES[:2])
    assert (table.genes["gene"].to_pylist(), table.samples) == (GENES, SAMPLES[:2])
    assert table.counts.tolist() == FRAME.T.to_numpy()[:2].tolist()


@pytest.mark.parametrize(
    ("scale", "evidence"),
    [
        (lambda counts: counts / counts.sum() * 1e6, "million"),
        (lambda counts: (counts / counts.sum() * 1e6).round(), "million"),
        (lambda counts: np.log2(counts + 1), "logged"),
        (lambda counts: np.log2(counts + 1).round(), "logged"),
        (lambda counts: counts / counts.sum() * 2e7, "already scaled"),
        (lambda counts: (counts / np.linspace(0.7, 1.3, 9)).add_suffix("_FPKM").round(2), "abundances"),
        (lambda counts: counts / np.geomspace(0.7, 1.3, 9), "times one factor"),
    ],
)
def test_values_that_are_not_counts_are_refused_unless_assumed(read, demo, scale, evidence):
    content = scale(demo[0]).to_csv()
    with pytest.raises(DataError, match=f"{evidence}.*--assume-counts"):
        read(content)
    assert read(content, assume_counts=True).counts.shape == demo[0].T.shape


@pytest.mark.parametrize("decimals", [1, 2, 3, 12])
@pytest.mark.parametrize("genes", [2, 1000])
def test_estimated_counts_are_rounded_with_a_note(read, demo, caplog, decimals, genes):
    counts = demo[0][:genes]
    estimates = counts + np.random.default_rng(0).uniform(0, 0.44, counts.shape).round(decimals)
    assert read(estimates.to_csv()).counts.T.tolist() == counts.to_numpy().tolist()
    assert "Rounded" in caplog.text


def test_dates_among_the_ids_are_warned_about(read, caplog):
    read("gene\ta\n1-Mar\t1\nSEPT2\t2\n2024-09-02\t3\n")
    assert [(r.levelname, "'1-Mar', '2024-09-02'" in r.message) for r in caplog.records] == [
        ("WARNING", True)
    ]


@pytest.mark.parametrize(("limit", "most"), [("MOST_GENES", 6), ("MOST_SAMPLES", 2), ("MOST_CELLS", 20)])
@pytest.mark.parametrize("form", ["clean", "gzip in two members", "parquet"])
def test_a_table_past_a_limit_is_refused(read, monkeypatch, form, limit, most):
    monkeypatch.setattr(limits, limit, most + 1)
    read(FORMS[form])
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(DataError, match=f"The limit is {most} "):
        read(FORMS[form])


def test_a_large_table_is_counted_before_it_is_held(read, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 4000)
    monkeypatch.setattr(grid, "CELLS_BEFORE_COUNTING", 1000)
    lines = [f"g{i}\t{i}\n" for i in range(9000)]
    assert read(gzip.compress("".join(["gene\ta\n", *lines]).encode())).counts[0].tolist() == list(
        range(9000)
    )
    monkeypatch.setattr(limits, "MOST_CELLS", 8999)
    lines[5000] = "never parsed\t-1\n"
    with pytest.raises(DataError, match="8,999 cells"):
        read(gzip.compress("".join(["gene\ta\n", *lines]).encode()))
