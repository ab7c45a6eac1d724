import gzip
import re

import pytest

from deseq_mc.errors import DataError
from deseq_mc.io.inputs.gene_lists import read_gene_list
from deseq_mc.io.inputs.sample_sheet import read_sheet
from deseq_mc.io.read import read_counts

SAMPLES = ("007", "s 2", "s3", "s4", "s5", "s6")
LEVELS = ("None", "null", "no drug", "IL-6", "10 µM", "0")


def sheet(header="sample\tcondition\n", row="{sample}\t{level}\n"):
    rows = enumerate(zip(SAMPLES, LEVELS, strict=True), 1)
    return header + "".join(row.format(sample=sample, level=level, n=n) for n, (sample, level) in rows)


FORMS = {
    "clean": sheet(),
    "other case and stray spaces": sheet(" Sample , Condition \r\n", " {sample} , {level}\u00a0\r\n"),
    "semicolons in windows-1252": sheet("sample;condition;dose\n", "{sample};{level};0,5\n").encode("cp1252"),
    "utf-16": sheet().encode("utf-16"),
    "gzip": gzip.compress(sheet().encode()),
    "samples last": sheet("condition\tSample ID\n", "{level}\t{sample}\n"),
    "title and empty rows": sheet("Samples\t\n\t\nsample\tcondition\n", "{sample}\t{level}\n\t\n"),
    "trailing separators": sheet("sample,condition,,\n", "{sample},{level},,\n"),
    "notes left out": sheet("sample\tcondition\tnotes\n"),
    "write.table": sheet('"condition"\n', '"{sample}" "{level}"\n'),
    "write.csv": sheet('"","condition"\n', '"{sample}","{level}"\n'),
    "row numbers": sheet('"","name","condition"\n', '"{n}","{sample}","{level}"\n'),
    "header as a comment": sheet("# our samples\n#sample\tcondition\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_values_as_typed(saved, form):
    read = read_sheet(saved(FORMS[form]))
    assert (read.samples, read.values("condition")) == (SAMPLES, LEVELS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sample,condition\na,x,extra\nb,y\nc,y\n", "Line 2 .* 3 fields"),
        ("sample,dose,dose\na,1,2\n", "two columns named 'dose'"),
        ("sample,condition\n", "lists no samples"),
        ("a,ko\nb,ko\nc,wt\n", "no header"),
        ("s1,ko\ns2,wt\ns3,wt\n", "no header"),
        ("sample1,control\nsample2,condition\nsample3,condition\n", "no header"),
    ],
)
def test_a_faulty_sheet_is_refused(saved, content, message):
    with pytest.raises(DataError, match=message):
        read_sheet(saved(content))


COUNTS = "gene\tA1\tA2\tB1\tB2\ng\t1\t2\t3\t4\nh\t5\t6\t7\t9\n"
LANES = "sample,fastq_1,condition\nA1,p.fq,a\nA1,q.fq,a\nA2,r.fq,a\nB1,s.fq,b\nB2,t.fq,b\nB1,u.fq,b\n"
RUNS = "Run,Sample Name,Library Name,condition\n" + "".join(
    f"SRR{i},GSM{i // 2},{name},{name[0].lower()}\n" for i, name in enumerate(["A1", "A2", "B1", "B2"])
)


@pytest.fixture
def joined(cli, saved):
    def join(sheet, *options, counts=COUNTS):
        done = cli("normalize", saved(counts, "counts"), "-s", saved(sheet, "sheet"), *options)
        return done.stderr, read_counts(saved(done.stdout, "out")) if done.exit_code == 0 else None

    return join


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (LANES, []),
        (LANES, ["--collapse", "sample"]),
        (RUNS, []),
        ("condition,label\na,A1\na,A2\nb,B1\nb,B2\n", []),
        ("sample,condition\nA1,a\nA1,a\nA2,a\nB1,b\nB2,b\n", []),
    ],
)
def test_the_counts_show_which_column_names_the_samples(joined, content, options):
    messages, table = joined(content, *options)
    assert (table.samples, table.experiment.sheet.values("condition")) == (
        ("A1", "A2", "B1", "B2"),
        tuple("aabb"),
    )
    assert (table.counts[:, 0].tolist(), "warning" in messages) == ([1, 2, 3, 4], False)


def test_the_column_that_the_headings_suggest_is_a_variable_if_another_names_the_samples(joined):
    messages, table = joined(RUNS, "--collapse", "Sample Name")
    assert "column 'Library Name'" in messages
    assert (table.samples, table.counts[:, 0].tolist()) == (("GSM0", "GSM1"), [3, 7])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LANES.replace("q.fq,a", "q.fq,b"), "Duplicate sample name.*'A1' differ in .*'condition'"),
        ("sample,condition\nA1,a\nA1,a\nB1,b\nB2,b\n", "Duplicate.*'A1'.*line 2, line 3.*no row names 'A2'"),
        ("sample,condition\nA1,a\n,b\n", "no sample name on line 3"),
        ("id,old,new\ns1,A1,A2\ns2,A2,A1\ns3,B1,B1\n", "'old', 'new'.* equally well"),
        ("sample,mate\nA1,B1\nA2,B2\nB1,A1\nB_2,A2\n", "'B_2' may be 'B2'"),
    ],
)
def test_two_readings_of_a_sheet_are_refused(joined, content, message):
    messages, table = joined(content)
    assert (table, bool(re.search(message, messages))) == (None, True)


def test_a_repeated_name_beside_an_unlisted_column_is_warned_about(joined):
    assert "warning: Duplicate sample name 'A1'" in joined(LANES.replace("A2,r", "A1,r"))[0]


@pytest.mark.parametrize(
    "content",
    [
        "NA\n#7\ng 1\n",
        "# controls\ngene\r\nNA\r\n\r\n #7 \r\ng 1\r\nNA",
        'gene_id,padj\nNA,1\n#7,1\n"g 1",0\n',
    ],
)
def test_a_gene_list_is_its_first_column(saved, content):
    assert read_gene_list(saved(content)) == ("NA", "#7", "g 1")


def test_a_sheet_and_a_formula_cannot_run_code(cli, saved, tmp_path):
    marker = tmp_path / "ran"
    code = f"__import__('os').mkdir('{marker}')"
    counts = saved("gene\ta\tb\tc\td\ng\t1\t2\t3\t4\n", "counts")
    samples = saved(f"sample\t{code}\na\t{code}\nb\t{code}\nc\tx\nd\tx\n", "samples")
    assert cli("normalize", counts, "-s", samples, "--design", f"~ `{code}`").exit_code == 0
    assert cli("normalize", counts, "-s", samples, "--design", f"~ {code}").exit_code == 2
    assert cli("normalize", counts, "-s", samples, "--numeric", code).exit_code == 1
    assert not marker.exists()


def test_a_number_may_have_both_marks(saved):
    assert read_sheet(saved("sample;dose\na;1.200,5\nb;1,200.5\n")).numbers("dose") == [1200.5, 1200.5]


@pytest.mark.parametrize(
    ("sheet_text", "columns", "joined"),
    [
        ("sample,condition\nb1fb,x\na1fb,y\n", "a1,b1,c1", ["b1", "a1"]),
        ("sample,condition\nb,x\na,y\n", "run_a,run_b,other", ["run_b", "run_a"]),
        ("sample,condition\n2,x\n1,y\n", "X1,X2,X11", ["X2", "X1"]),
        ("person,condition,library\nAnn,x,b\nBo,y,a\n", "a_S,b_S,c", ["b_S", "a_S"]),
        ("sample,condition\n1,x\n2,y\n", "wt1,wt2,ko1,ko2", None),
        ("sample,condition\nS1,x\nS2,y\n", "S10,S20,S21", None),
        ("sample,condition\na,x\nb,y\n", "a_1,b_2,c", None),
        ("sample,condition\na,x\nb,y\n", "a,a_1,b_1", None),
        ("sample,condition,number\nAnn,x,1\nBo,y,2\n", "S1,S2,c", None),
    ],
)
def test_one_common_prefix_or_suffix_is_passed_over_if_only_one_pairing_fits(
    cli, saved, sheet_text, columns, joined
):
    values = ",".join(map(str, range(5, 6 + columns.count(","))))
    counts = saved(f"gene,{columns}\ng1,{values}\ng2,{values[::-1]}\n")
    done = cli("normalize", counts, "-s", saved(sheet_text, "sheet"))
    if joined:
        assert list(read_counts(saved(done.stdout, "out")).samples) == joined
        assert "one common prefix or suffix" in done.stderr
    else:
        assert "no count column" in done.stderr
