import pytest

from deseq_mc.io.read import read_counts
from deseq_mc.model.genes import match_ids

RESULTS = "gene\tcontrast\tpvalue\nENSG02.9\tx\t0.1\nnovel\tx\t0.2\nENSG01\tx\t0.3\nENSG01\ty\tNA\n"
ANNOTATED = (
    "gene\tgene_name\tgene_biotype\tcontrast\tpvalue\nENSG02.9\tB;1\tlncRNA\tx\t0.1\nnovel\t\t\tx\t0.2\n"
    "ENSG01\tNA\tcoding\tx\t0.3\nENSG01\tNA\tcoding\ty\tNA\n"
)
FEATURE = "1\tx\t{}\t1\t9\t.\t+\t.\t{}\n".format
ANNOTATIONS = {
    "gtf": "#!genome-build x\n"
    + FEATURE("gene", 'gene_id "ENSG01.5"; gene_type "coding"; gene_name "NA"; level 2;')
    + FEATURE("transcript", 'gene_id "ENSG02.3"; transcript_id "t"; gene_biotype "lncRNA";')
    + FEATURE("exon", 'gene_id "ENSG02.3"; transcript_id "t"; gene_name "B;1";'),
    "gff3": "##gff-version 3\n"
    + FEATURE("chromosome", "ID=novel;Name=one")
    + FEATURE("gene", "ID=gene:ENSG01;Name=NA;biotype=coding")
    + FEATURE("mRNA", "ID=t;Parent=gene:ENSG01;Name=NA-201")
    + FEATURE("ncRNA_gene", "ID=gene-B;Name=B%3B1;gene_biotype=lncRNA;locus_tag=ENSG02")
    + "##FASTA\n>1\nACGT\n",
    "table": "gene_name,id,gene_biotype\nNA,ENSG01,coding\nB,ENSG02,lncRNA\n1,ENSG02,lncRNA\nC,ENSG03,x\n",
}


@pytest.fixture
def annotate(cli, tmp_path):
    def run(option, annotation, *arguments, table=RESULTS):
        (tmp_path / "annotation").write_text(annotation)
        return cli("annotate", option, tmp_path / "annotation", *arguments, input=table)

    return run


@pytest.mark.parametrize("form", ANNOTATIONS)
def test_columns_follow_the_gene_and_no_row_changes(annotate, form):
    option = "--table" if form == "table" else "--gtf"
    assert annotate(option, ANNOTATIONS[form]).stdout == ANNOTATED
    assert annotate(option, ANNOTATIONS[form], table=ANNOTATED).stdout == ANNOTATED


NCBI = {
    "gff3": FEATURE("gene", "ID=gene-b1;Dbxref=GeneID:9;Name=thrA;locus_tag=b1")
    + FEATURE("CDS", "ID=cds-1;Parent=gene-b1;Name=WP_1;product=kinase%2C long"),
    "gtf": FEATURE("gene", 'gene_id "b1"; transcript_id ""; db_xref "GeneID:9"; gene "thrA";')
    + FEATURE(
        "transcript", 'gene_id "b1"; transcript_id "t"; product "kinase, long, transcript variant X1";'
    ),
}


@pytest.mark.parametrize("form", NCBI)
@pytest.mark.parametrize("gene", ["b1", "9", "thrA", "b1|thrA"])
def test_the_ids_stay_whatever_they_are(annotate, form, gene):
    lines = annotate("--gtf", NCBI[form], table=f"gene\tpvalue\n{gene}\t1\nlost\t1\n").stdout.splitlines()
    added = "b1" if gene == "thrA" else "thrA"
    assert lines[1:] == [f"{gene}\t{added}\tkinase, long\t1", "lost\t\t\t1"]


def test_two_columns_that_hold_the_ids_in_different_rows_are_refused(annotate):
    done = annotate("--table", "old_id,new_id,name\ng1,g2,x\ng2,g1,y\n", table="gene\ta\ng1\t1\ng2\t2\n")
    assert (done.exit_code, "'old_id', 'new_id'" in done.stderr) == (1, True)


def test_a_count_table_keeps_its_counts(annotate, tmp_path):
    annotate("--table", "g2\t7\ng1\t8\n", "-o", tmp_path / "out", table="gene\ta\ng1\t1\ng2\t2\n")
    table = read_counts(tmp_path / "out")
    assert (table.genes["gene_name"].to_pylist(), table.counts.tolist()) == (["8", "7"], [[1, 2]])


@pytest.mark.parametrize(
    ("option", "annotation", "message"),
    [
        ("--table", "id\tname\nFBgn1\tw\n", "None of the genes"),
        ("--gtf", ANNOTATIONS["table"], "neither GTF nor GFF3"),
        ("--gtf", ANNOTATIONS["gtf"] + "1\tx\tex", "Line 5"),
    ],
)
def test_the_wrong_annotation_is_refused(annotate, option, annotation, message):
    done = annotate(option, annotation)
    assert (done.exit_code, message in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("gene", "known", "expected"),
    [
        ("ENSG01.2", ["ENSG01.1", "ENSG01.2"], "ENSG01.2"),
        ("ENSG01", ["ENSG01.1", "ENSG01.1_PAR_Y"], "ENSG01.1"),
        ("ENST01.1|ENSG01.1|x|", ["ENST01"], "ENST01"),
        ("F55A3.1", ["F55A3.2"], None),
        ("F55A3", ["F55A3.1", "F55A3.2"], None),
    ],
)
def test_only_a_version_is_overlooked(gene, known, expected):
    assert match_ids([gene], known) == [expected]


def test_baktas_products_are_descriptions_and_no_names(annotate):
    bakta = FEATURE("CDS", "ID=b1;Name=helicase;locus_tag=b1;product=helicase;gene=dnaB") + FEATURE(
        "CDS", "ID=b2;Name=hypothetical protein;locus_tag=b2;product=hypothetical protein"
    )
    assert annotate("--gtf", bakta, table="gene\tpvalue\nb1\t1\nb2\t1\n").stdout == (
        "gene\tgene_name\tdescription\tpvalue\nb1\tdnaB\thelicase\t1\nb2\t\thypothetical protein\t1\n"
    )
