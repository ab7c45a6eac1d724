import gzip

import pytest

from deseq_mc.errors import DataError
from deseq_mc.io.inputs.gene_lists import read_gene_list
from deseq_mc.io.inputs.sample_sheet import read_sheet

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
    "lanes of one sample": sheet("sample\trun\tcondition\n", "x\t{sample}\t{level}\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_values_as_typed(saved, form):
    read = read_sheet(saved(FORMS[form]))
    assert (read.samples, read.values("condition")) == (SAMPLES, LEVELS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sample,condition\na,x\nb,y\na,y\n", "Duplicate sample name 'a'.* lines 2 and 4"),
        ("sample,condition\na,x\n,y\n", "no sample name on line 3"),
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
