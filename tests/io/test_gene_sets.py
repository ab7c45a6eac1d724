import csv
import gzip
import io

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deseq_mc.errors import DataError, UsageError
from deseq_mc.io.frames import sets_from
from deseq_mc.io.inputs.annotation import read_annotation_table, read_gtf
from deseq_mc.io.inputs.gene_sets import read_gene_sets
from deseq_mc.steps.enrich.matching import matched_sets
from deseq_mc.steps.options.testing import SetOptions

IDS = ["ENSG01.4", "ENSG02.1", "ENSG03.12", "ENSG04.2"]
GENES = pa.table(
    {"gene": IDS, "gene_name": ["TP53", "FOS", "JUN", "MYC"], "entrez": ["70", "71;9", "72", "73"]}
)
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
NO_SET = (".", "-", "N/A", "unknown", "no GO terms", "---NA---", "None", "#N/A")
LISTS = {
    "ENSG01": ["GO:0001"],
    "ENSG02": ["GO:0001", "GO:0002"],
    "ENSG03": ["GO:0002"],
    "ENSG04": ["GO:0002"],
}
STATEMENTS = [
    (gene, GENES["gene_name"][gene].as_py(), "enables", term) for term in EXPECTED for gene in EXPECTED[term]
] + [
    (3, "MYC", "NOT|enables", "GO:0001"),
    (2, "JUN", "NOT", "GO:0001"),
    (0, "TP53", "NOT enables", "GO:0002"),
]
GAF = "!gaf-version: 2.2\n! a, b\n" + "".join(
    f"DB\tP{n}\t{symbol}\t{how}\t{term}\tPMID:1\t{'ND' if term == 'GO:9' else 'IC'}\tGO:0005\tF"
    '\t"5 prime\tFOS|x\tprotein\ttaxon:1\t20200101\tme\t\t\n'
    for n, symbol, how, term in [*STATEMENTS, (0, "TP53", "enables", "GO:9")]
)
GENE2GO = "#tax_id\tGeneID\tGO_ID\tEvidence\tQualifier\tGO_term\tPubMed\tCategory\n" + "".join(
    f"9606\t{70 + n}\t{term}\tIEA\t{how}\tgrowth, kind {term[-1]}\t-\tFunction\n"
    for n, _, how, term in STATEMENTS
)
HIT = "{}.t1\t" + "0f" * 16 + "\t99\tPfam\tPF01\ta, b\t1\t9\t1.0E-9\tT\t01-01-2020"
INTERPROSCAN = HIT.format("ENSG01") + "".join(
    f"\n{HIT.format(gene)}\tIPR01\tA fold\t{'(InterPro)|'.join(terms)}(PANTHER)"
    "\tMetaCyc:PWY-1|Reactome:R-HSA-1"
    for gene, terms in LISTS.items()
)
TRINOTATE = "#gene_id\ttranscript_id\tprot_id\tPfam\tgene_ontology_BLASTX\tgene_ontology_Pfam\n" + "".join(
    f"{gene}\t{gene}_i1\t.\tPF01.2^a^b, c^1-9`PF02.1^d^e^1-9\t{terms[0]}^process^a, b\t"
    + ("`".join(f"{term}^process^5' ends" for term in terms[1:]) or ".")
    + "\n"
    for gene, terms in LISTS.items()
)
KEGG_COLUMNS = "1.1.1.1,2.7.-.-\tko:K1\tko00010,map00010\t-\t-\t-\tko00000\t-\tGH1,CBM2\t-"
EGGNOG_ROWS = {
    "1": "-\t{}\tK1\t\tNOG[1]\tCOG1@NOG\tNA|NA|NA\tE, G\tkinase",
    "2.0": "Bacteria\t\t{}\t" + KEGG_COLUMNS + "\tBacteria\tCOG1@1\tNA|NA|NA\tEG\tkinase",
    "2.1": 'COG1@1|root\t2|Bacteria\tEG\t"kinase\t-\t{}\t' + KEGG_COLUMNS + "\tPkinase,SH3_1",
}
EGGNOG_FILES = {
    version: "".join(
        f"{gene}.p1\t9.x\t1e-9\t99.0\t{row.format(','.join(terms))}\n" for gene, terms in LISTS.items()
    )
    for version, row in EGGNOG_ROWS.items()
}
EGGNOG_FILES["2.0, headed"] = (
    "# x\n#query_name\tseed_eggNOG_ortholog\tGOs\n" + EGGNOG_FILES["2.0"] + "# 4 queries\n"
)
FORMS = {
    "a.gmt": GMT,
    "gmt.txt": GMT,
    "windows.gmt": "\ufeff# a note\r\n" + GMT.replace("\n", "\t\t\r\n\r\n"),
    "symbols.gmt": "GO:0002\t\tFOS\tJUN\tMYC\tFOS\nGO:0001\t\tTP53\tFOS",
    "versions.gmt": GMT.replace("ENSG02", "ENSG02.7"),
    "biomart.csv": BIOMART,
    "out.emapper.annotations": EGGNOG,
    "biomart, names first.tsv": "GO_term\tgene\tGO_ID\n"
    + "".join(f"growth, kind {term[-1]}\t{gene}\t{term}\n" for gene, term in PAIRS),
    "pairs.tsv": "".join(f"{gene}\t{term}\n" for gene, term in PAIRS),
    "term2gene.csv": "term,gene\n" + "".join(f"{term},{gene}\n" for gene, term in PAIRS),
    "uniprot.tsv": "Gene\tGene Ontology (GO)\nTP53\ta [GO:0001]\nFOS\ta [GO:0001]; b, c [GO:0002]\n"
    + "JUN\tb, c [GO:0002]\nMYC\tb, c [GO:0002]\n",
    "go_mwu.tab": "ENSG01\tGO:0001\nENSG02\tGO:0001;GO:0002\nENSG03\tGO:0002\nENSG04\tGO:0002\n"
    + "MYC\tunknown\n",
    "placeholders.tsv": "".join(f"{g}\t{t}\n" for g, t in [*PAIRS, *(("ENSG01", t) for t in NO_SET)]),
    "weights.txt": "GO:0001\t\tTP53,1.0\tFOS,0.5\t\nGO:0002\t\tFOS,1.0\tJUN,1.0\tMYC,2e-3\t\n",
    "goa.gaf": GAF,
    "gaf.csv": "\n".join(
        ",".join(f'"{c}"' for c in row.split("\t")) for row in GAF.replace('"', "").split("\n")
    ),
    "gene2go": GENE2GO,
    "gene2go of one organism": GENE2GO.partition("\n")[2],
    "quickgo.tsv": "SYMBOL\tQUALIFIER\tGO TERM\n" + "".join(f"{s}\t{q}\t{t}\n" for _, s, q, t in STATEMENTS),
    "interproscan.tsv": INTERPROSCAN,
    "trinotate.xls": TRINOTATE,
    **{f"eggnog {version}": text for version, text in EGGNOG_FILES.items()},
    "topgo.map": "ENSG01\tGO:0001\nENSG02\tGO:0001, GO:0002\nENSG03\tGO:0002\nENSG04\tGO:0002\n",
}


def sets_in(path, text, genes=GENES, **options):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return matched_sets(genes, SetOptions(sets=read_gene_sets(path), **options))


def members(sets):
    rows = [row.nonzero()[0].tolist() for row in sets.members.toarray()]
    return dict(zip(sets.names["set"].to_pylist(), rows, strict=True))


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_sets(name, tmp_path):
    sets = sets_in(tmp_path / name, FORMS[name])
    assert members(sets) == EXPECTED
    assert sets.members.max() == 1
    descriptions = ["growth, kind 1", "growth, kind 2"] if name.startswith(("biomart", "gene2go")) else None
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
    assert members(sets_in(tmp_path / "a", EGGNOG, set_column="KEGG_Pathway")) == {"map00010": [0, 2]}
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
        ("a.gaf", GAF + "DB\tP1\tFOS\n", "Line 12 .*too few fields for a row of GAF"),
        ("a.tsv", EGGNOG + "ENSG06\t9606.X6\t1e-5", "Line 10 .*cut short"),
        ("a.tsv", INTERPROSCAN.partition("\n")[0], "'GO' of the sets is empty.*'InterPro'"),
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


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        (EGGNOG_FILES["2.1"], "PFAMs", ["Pkinase", "SH3_1"]),
        (EGGNOG_FILES["2.1"], "COG_category", ["E", "G"]),
        (EGGNOG_FILES["2.1"], "EC", ["1.1.1.1", "2.7.-.-"]),
        (EGGNOG_FILES["2.0"], "CAZy", ["CBM2", "GH1"]),
        (EGGNOG_FILES["2.0"], "BRITE", ["ko00000"]),
        (EGGNOG_FILES["1"], "COG_category", ["E", "G"]),
        (INTERPROSCAN, "InterPro", ["IPR01"]),
        (INTERPROSCAN, "pathways", ["MetaCyc:PWY-1", "Reactome:R-HSA-1"]),
        (TRINOTATE, "Pfam", ["PF01.2", "PF02.1"]),
    ],
)
def test_each_list_of_a_tool_is_split_in_its_own_way(text, column, expected, tmp_path):
    assert members(sets_in(tmp_path / "a", text, set_column=column)) == {
        name: [0, 1, 2, 3] for name in expected
    }


@pytest.mark.parametrize(
    ("row", "name"),
    [
        ("{}\tR-HSA-5\thttps://reactome.org/R-HSA-5\tWnt pathway\tTAS\tHomo sapiens\n", "R-HSA-5"),
        ("{}\tR-HSA-1\tA [cytosol]\tR-HSA-5\thttps://a.b\tWnt pathway\tTAS\tHomo sapiens\n", "R-HSA-5"),
        ("hsa:{}\tpath:hsa00010\n", "path:hsa00010"),
        ("path:hsa00010\thsa:{}\n", "path:hsa00010"),
    ],
)
def test_pathways_of_reactome_and_kegg(row, name, tmp_path):
    sets = sets_in(tmp_path / "a", "".join(map(row.format, (70, 72, 99))))
    assert members(sets) == {name: [0, 2]}
    assert sets.names.to_pydict().get("description") == (["Wnt pathway"] if "Wnt" in row else None)


def test_a_tools_file_may_come_as_a_frame():
    frame = pd.read_csv(io.StringIO(GENE2GO), sep="\t")
    assert members(matched_sets(GENES, SetOptions(sets=sets_from(frame)))) == EXPECTED


def test_a_gaf_finds_genes_by_their_synonyms_only_if_nothing_else_does(tmp_path):
    gaf = "".join(line.replace("FOS|x", f"x|Y{line[4]}") for line in GAF.splitlines(keepends=True))
    assert members(sets_in(tmp_path / "a", gaf, pa.table({"gene": ["Y0", "Y1", "Y2", "Y3"]}))) == EXPECTED


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
@pytest.mark.parametrize("wordy", ["JUN", "JUN MYC"])
def test_no_row_is_taken_for_a_header(order, wordy, tmp_path):
    rows = ["FOS\tApoptosis\n", "MYC\tApoptosis\n", "".join(f"{g}\tWnt pathway\n" for g in wordy.split())]
    sets = sets_in(tmp_path / "a", "".join(rows[place] for place in order))
    assert members(sets) == {"Apoptosis": [1, 3], "Wnt pathway": [2, 3][: len(wordy.split())]}


@pytest.mark.parametrize("description", ["https://a.b/A_PATHWAY", "A long pathway"])
def test_a_gmt_is_known_without_its_name(description, tmp_path):
    text = "".join(f"{name}_PATHWAY\t{description}\tFOS\tJUN\tMYC\n" for name in "AB")
    assert members(sets_in(tmp_path / "63", text)) == {"A_PATHWAY": [1, 2, 3], "B_PATHWAY": [1, 2, 3]}


@pytest.mark.parametrize(
    ("listed", "gene", "is_found"),
    [
        ("TRINITY_DN1_c0_g1_i2.p1", "TRINITY_DN1_c0_g1", True),
        ("TRINITY_DN1_c0_g1_i2.p1", "TRINITY_DN1_c0_g1_i2", True),
        ("TRINITY_DN1_c0_g1_i2.p1", "TRINITY_DN1_c0_g1_i1", False),
        ("g12.t1", "g12", True),
        ("g12.t1", "g1", False),
        ("FUN_01-T1", "FUN_01", True),
        ("maker-gene-0.1-mRNA-1", "maker-gene-0.1", True),
        ("Glyma.01G1.1.p", "Glyma.01G1", True),
        ("evm.model.chr1.7", "evm.TU.chr1.7", True),
        ("sp|P04637|P53_HUMAN", "P04637", True),
        ("dme:Dmel_CG1", "CG1", True),
        ("4932.YAL001C", "YAL001C", True),
        ("b0001", "gene-b0001", True),
        ("HGNC:5", "5", False),
        ("F55A3.2", "F55A3.1", False),
        ("SOX2", "Sox2", True),
        ("Dl", "dl", False),
    ],
)
def test_other_spellings_of_a_gene(listed, gene, is_found, tmp_path):
    sets = sets_in(tmp_path / "a.gmt", f"s\t\t{listed}\tA1\n", pa.table({"gene": [gene, "A1"]}))
    assert members(sets) == {"s": [0, 1] if is_found else [1]}


@pytest.mark.parametrize(
    "features",
    [
        [
            ("gene", "ID=gene-A;Name=A;Dbxref=GeneID:7"),
            ("mRNA", "ID=t;Parent=gene-A"),
            ("CDS", "Parent=t;protein_id=XP_1.1"),
        ],
        [
            ("gene", 'gene_id "A"; gene "A"; db_xref "GeneID:7";'),
            ("CDS", 'gene_id "A"; protein_id "XP_1.1";'),
        ],
    ],
)
def test_an_annotation_gives_the_gene_of_a_protein_or_an_entrez_id(features, tmp_path):
    (tmp_path / "gtf").write_text(
        "".join(f"1\tx\t{kind}\t1\t9\t.\t+\t.\t{text}\n" for kind, text in features)
    )
    genes, gtf = pa.table({"gene": ["B", "A"]}), read_gtf(tmp_path / "gtf")
    assert members(sets_in(tmp_path / "a.gmt", "p\t\tXP_1.2\ne\t\t7\n", genes, gtf=gtf)) == {
        "p": [1],
        "e": [1],
    }


@pytest.mark.filterwarnings("error::DeprecationWarning:deseq_mc")
def test_eggnogs_workbook_is_read_as_its_text_is(tmp_path):
    header, *rows = (line.split("\t") for line in EGGNOG.splitlines() if not line.startswith("##"))
    frame = pd.DataFrame(rows, columns=["query", *header[1:]])
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="xlsxwriter") as book:
        frame.to_excel(book, index=False, startrow=2)
        book.sheets["Sheet1"].write_column(0, 0, ["## emapper.py -i proteins.fa", "#"])
        book.sheets["Sheet1"].write(len(rows) + 3, 0, "## 5 queries scanned")
    assert members(sets_in(tmp_path / "b", (tmp_path / "a.xlsx").read_bytes())) == EXPECTED


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_a_tab_in_a_quoted_cell_of_a_tools_file_moves_no_column(delimiter, quoting, tmp_path):
    frame = pd.read_table(io.StringIO(EGGNOG), skiprows=2, nrows=5)
    frame.loc[2, "Description"] = "a\tkinase"
    text = frame.to_csv(sep=delimiter, index=False, quoting=quoting)
    assert members(sets_in(tmp_path / "a", text)) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{gene}\t{term}\tgrowth\n" for gene, term in PAIRS).replace("growth", '"a\tb"', 1),
        "gene,term,note\n" + "".join(f'{gene},{term},"a\tb"\n' for gene, term in PAIRS),
        'GO:0001\t"a\tJUN"\tTP53\tFOS\nGO:0002\tb\tFOS\tJUN\tMYC\n',
        'GO:0001\ta\t"TP53\tFOS"\nGO:0002\tb\t"FOS\tJUN\tMYC"\n',
    ],
)
def test_a_tab_in_a_quoted_cell_is_text_unless_it_parts_the_genes_of_a_gmt(text, tmp_path):
    assert members(sets_in(tmp_path / "a", text)) == EXPECTED


def test_an_annotation_with_tabs_in_its_quoted_cells_is_still_parted_by_commas(saved):
    table = read_annotation_table(saved('gene_id,description\ng1,"a\tb"\ng2,"c\td"\n'))
    assert table.to_pydict() == {"gene_id": ["g1", "g2"], "description": ["a\tb", "c\td"]}
