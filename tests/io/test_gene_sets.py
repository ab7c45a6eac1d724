import gzip

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deseq_mc.errors import DataError, UsageError
from deseq_mc.io.inputs.gene_sets import read_gene_sets
from deseq_mc.steps.enrich.matching import matched_sets
from deseq_mc.steps.options.enrich import SetOptions

IDS = ["ENSG01.4", "ENSG02.1", "ENSG03.12", "ENSG04.2"]
GENES = pa.table({"gene": IDS, "gene_name": ["TP53", "FOS", "JUN", "MYC"]})
EXPECTED = {"GO:0001": [0, 1], "GO:0002": [1, 2, 3]}
PAIRS = [(f"ENSG0{gene + 1}", term) for term, genes in EXPECTED.items() for gene in genes]
GMT = "GO:0001\tna\tENSG01\tENSG02\nGO:0002\thttp://a.b\tENSG02\tENSG03\tENSG04\tENSG99\n"
EGGNOG = """## Mon Jan 1
## emapper.py -i proteins.fa
#query\tseed_ortholog\tevalue\tDescription\tPreferred_name\tGOs\tKEGG_Pathway
ENSG01\t9606.X1\t1e-5\tbinds 5' ends\t-\tGO:0001\tko00010,map00010
ENSG02\t9606.X2\t1e-5\t-\tFOS\tGO:0001,GO:0002\t-
ENSG03\t9606.X3\t1e-5\tkinase\t-\tGO:0002\tko00010
ENSG04\t9606.X4\t1e-5\tkinase\t-\tGO:0002\t-
ENSG05\t9606.X5\t1e-5\tkinase\t-\t-\t-
## 5 queries scanned
"""
BIOMART = "GO term name,Gene stable ID,GO term accession,GO domain\n,ENSG01,,\n" + "".join(
    f'"growth, kind {term[-1]}",{gene},{term},biological_process\n' for gene, term in PAIRS
)
FORMS = {
    "a.gmt": GMT,
    "gmt.txt": GMT,
    "windows.gmt": "\ufeff# a note\r\n" + GMT.replace("\n", "\t\t\r\n\r\n"),
    "symbols.gmt": "GO:0002\t\tFOS\tJUN\tMYC\tFOS\nGO:0001\t\tTP53\tFOS",
    "versions.gmt": GMT.replace("ENSG02", "ENSG02.7"),
    "biomart.csv": BIOMART,
    "out.emapper.annotations": EGGNOG,
    "pairs.tsv": "".join(f"{gene}\t{term}\n" for gene, term in PAIRS),
    "term2gene.csv": "term,gene\n" + "".join(f"{term},{gene}\n" for gene, term in PAIRS),
    "uniprot.tsv": "Gene\tGene Ontology (GO)\nTP53\ta [GO:0001]\nFOS\ta [GO:0001]; b, c [GO:0002]\n"
    + "JUN\tb, c [GO:0002]\nMYC\tb, c [GO:0002]\n",
    "topgo.map": "ENSG01\tGO:0001\nENSG02\tGO:0001, GO:0002\nENSG03\tGO:0002\nENSG04\tGO:0002\n",
}


def sets_in(path, text, **options):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return matched_sets(GENES, SetOptions(sets=read_gene_sets(path), **options))


def members(sets):
    rows = [row.nonzero()[0].tolist() for row in sets.members.toarray()]
    return dict(zip(sets.names["set"].to_pylist(), rows, strict=True))


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_sets(name, tmp_path):
    sets = sets_in(tmp_path / name, FORMS[name])
    assert members(sets) == EXPECTED
    assert sets.members.max() == 1
    descriptions = ["growth, kind 1", "growth, kind 2"] if name == "biomart.csv" else None
    assert sets.names.to_pydict().get("description") == descriptions


def test_compressed_and_wide_text_is_read(tmp_path):
    assert members(sets_in(tmp_path / "a.gmt.gz", gzip.compress(GMT.encode("utf-16")))) == EXPECTED


def test_a_set_spelt_in_two_ways_is_named(tmp_path, caplog):
    sets_in(tmp_path / "a.csv", 'term,gene\nribosome,ENSG01\nRibosome.,ENSG02\n"two\nlines",ENSG03\n')
    assert "'Ribosome.' and 'ribosome'" in caplog.text


def test_a_gmt_without_descriptions_is_noticed(tmp_path, caplog):
    sets_in(tmp_path / "a.gmt", "one\tENSG01\tENSG02\ntwo\tENSG03\tENSG04\n")
    assert "genes start in the third field" in caplog.text


def test_another_column_can_name_the_sets(tmp_path):
    assert members(sets_in(tmp_path / "a", EGGNOG, set_column="KEGG_Pathway")) == {
        "ko00010": [0, 2],
        "map00010": [0],
    }
    assert members(sets_in(tmp_path / "b", BIOMART, set_column="GO term name"))["growth, kind 1"] == [0, 1]
    unclear = "gene\tcolour\tshape\nENSG01\tred\tround\n"
    with pytest.raises(UsageError, match=r"--set-column.*'colour', 'shape'"):
        sets_in(tmp_path / "c", unclear)
    assert members(sets_in(tmp_path / "c", unclear, set_column="shape")) == {"round": [0]}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.gmt", GMT + "GO:0003\tcut short\n", "Line 3 .*no genes"),
        ("a.txt", GMT + "\nGO:0003 na ENSG01 ENSG02\n", "Line 4 .*no genes"),
        ("a.gmt", "\tna\tENSG01\n", "Line 1 .*no name"),
        ("a.gmt", GMT + "GO:0001\tna\tENSG04\n", "Line 3 .*line 1"),
        ("a.gmt", "\n", "empty"),
        ("a.tsv", "gene\tterm\n", "empty"),
        ("a.tsv", FORMS["pairs.tsv"] + "ENSG01 GO:0002\n", "Line 6 .*one field"),
        ("a.csv", BIOMART + "a, b,ENSG01,GO:0002,c\n", "Line 8 .*5 fields"),
        ("a.txt", "ENSG01\nENSG02\n", "Line 1 .*one field"),
        ("a.gmt", "s\tna\t7157\t2353\n", "0 of the 2 genes.*'7157'.*'ENSG01.4'"),
    ],
)
def test_bad_sets_are_refused_with_their_place(name, text, message, tmp_path):
    with pytest.raises(DataError, match=message):
        sets_in(tmp_path / name, text)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(
    st.dictionaries(
        st.from_regex(r"[a-zβ][a-z ,;'\"#=()]{0,8}[b-z]", fullmatch=True),
        st.sets(st.integers(0, 3), min_size=1).map(sorted),
        min_size=1,
    ),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_gmt_reads_back(tmp_path, sets, end):
    lines = ("\t".join([name, "", *(IDS[gene] for gene in genes)]) for name, genes in sets.items())
    assert members(sets_in(tmp_path / "any.gmt", end.join(lines))) == sets
