import io

import pandas as pd
import pytest

from deseq_mc import api
from deseq_mc.io.read import read_counts

STAR_TOTALS = "".join(
    f"N_{name}\t999\t999\t999\n" for name in ("unmapped", "multimapping", "noFeature", "ambiguous")
)
FEATURECOUNTS = "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tx.bam\n"
# Gene G switches from its short to its long isoform at the same abundance, which triples its reads.
# Rows: transcript, gene, effective length, TPM, reads.
ESTIMATES = {
    "a": [("t1.1", "G", 100, 500000, 100), ("t2.1", "G", 300, 0, 0), ("t3.1", "H", 200, 500000, 200)],
    "b": [("t1.1", "G", 100, 0, 0), ("t2.1", "G", 300, 500000, 300), ("t3.1", "H", 200, 500000, 200)],
}
QUANTIFIERS = {
    "{}/quant.sf": ("Name\tLength\tEffectiveLength\tTPM\tNumReads", "{0}\t999\t{2}\t{3}\t{4}"),
    "{}/abundance.tsv": ("target_id\tlength\teff_length\test_counts\ttpm", "{0}\t999\t{2}\t{4}\t{3}"),
    "{}.isoforms.results": (
        "transcript_id\tgene_id\tlength\teffective_length\texpected_count\tTPM\tFPKM\tIsoPct",
        "{0}\t{1}\t999\t{2}\t{4}\t{3}\t1\t1",
    ),
}
PAIRS = [("t1", "G"), ("t2", "G"), ("t3", "H")]
FEATURE = "1\tx\t{}\t1\t9\t.\t+\t.\t{}\n"
TX2GENE = {
    "table": "TXNAME,GENEID\n" + "".join(f"{t}.1,{g}\n" for t, g in PAIRS),
    "no header, no versions": "".join(f"{t}\t{g}\n" for t, g in PAIRS),
    "biomart": "Gene name\tGene stable ID\tTranscript stable ID\n"
    + "".join(f"n\t{g}\t{t}\n" for t, g in PAIRS),
    "row numbers": '"","tx_id","gene_name"\n'
    + "".join(f"{i},{t},{g}\n" for i, (t, g) in enumerate(PAIRS, 1)),
    "versions": "Transcript stable ID,Transcript stable ID version,Gene name\n"
    + "".join(f"{t},{t}.1,{g}\n" for t, g in PAIRS),
    "descriptions": "Transcript stable ID,Gene description,Gene type,Gene name\n"
    + "".join(f"{t},a protein,coding,{g}\n" for t, g in PAIRS),
    "no header, more columns": "".join(f"{t}.1\t{t}\t{g}\tname\t{t}-201\n" for t, g in PAIRS),
    "refseq, placed twice": "".join(
        FEATURE.format("gene", f"ID=gene-{g}{copy};Dbxref=GeneID:{ord(g)}")
        + FEATURE.format("mRNA", f"ID=rna-{t}.1{copy};Parent=gene-{g}{copy};transcript_id={t}.1")
        for t, g, copy in [("t2", "G", "-2"), *((t, g, "") for t, g in PAIRS), ("t1", "G", "-3")]
    ),
    "a megabyte of regions": "##gff-version 3\n"
    + "##sequence-region scaffold 1 1000\n" * 40_000
    + "".join(FEATURE.format("mRNA", f"ID={t};Parent={g}") for t, g in PAIRS),
    "gtf": "".join(
        FEATURE.format("exon", f'ref_gene_id "x"; gene_id "{g}"; transcript_id "{t}";') for t, g in PAIRS
    ),
    "gff3": "##gff-version 3\n"
    + "".join(FEATURE.format("mRNA", f"ID=transcript:{t};Parent=gene:{g}") for t, g in PAIRS),
}


@pytest.fixture
def files(tmp_path):
    def save(contents):
        for name, content in contents.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(content)
        return [tmp_path / name for name in contents]

    return save


def quantified(name):
    header, row = QUANTIFIERS[name]
    return {
        name.format(s): "\n".join([header, *(row.format(*r) for r in rows), ""])
        for s, rows in ESTIMATES.items()
    }


def table(done):
    assert done.exit_code == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout), sep="\t", index_col="gene").to_dict("index")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("{}.counts.txt", "g1\t{}\ng2\t5\n__no_feature\t99\n"),
        ("{}.tsv", "\tx.bam\ng1\t{}\ng2\t5\n"),
        ("{}.featureCounts.txt", FEATURECOUNTS + "g1\t1\t1\t9\t+\t9\t{}\ng2\t1\t1\t9\t+\t9\t5\n"),
        ("{}_ReadsPerGene.out.tab", STAR_TOTALS + "g1\t77\t1\t{}\ng2\t77\t0\t5\n"),
        ("{}/ReadsPerGene.out.tab", STAR_TOTALS + "g1\t77\t{}\t1\ng2\t77\t5\t0\n"),
        ("{}ReadsPerGene.out.tab", STAR_TOTALS + "g1\t{}\t40\t42\ng2\t5\t2\t3\n"),
    ],
)
def test_counters_files_are_joined_under_their_names(cli, files, name, content):
    paths = files({name.format("a"): content.format(70), name.format("b"): content.format(80)})
    assert table(cli("import", *paths)) == {"g1": {"a": 70, "b": 80}, "g2": {"a": 5, "b": 5}}


def test_tables_of_several_samples_are_joined_by_id(cli, files):
    paths = files(
        {
            "first": "gene,symbol,Length,a,b\ng1,X,900,1,2\ng2,Y,800,3,4\n",
            "second": "Counts of 2024\ngene;1;2\ng2;7;8\ng1;5;6\n",
            "third": FEATURECOUNTS.replace("x.bam", "x.bam\ty.bam")
            + "g1\t1\t1\t9\t+\t9\t9\t10\ng2\t1\t1\t9\t+\t9\t11\t12\n",
            "late.txt": "g2\t14\ng1\t13\n",
        }
    )
    joined = table(cli("import", *paths))
    assert joined["g2"] == {"symbol": "Y", "a": 3, "b": 4, "1": 7, "2": 8, "x": 11, "y": 12, "late": 14}
    assert list(table(cli("import", *paths[:2], "--names", "p,q,r,s"))["g1"]) == ["symbol", *"pqrs"]


def test_only_shared_genes_are_kept_if_asked(cli, files):
    paths = files({"a": "gene,a,b\ng1,1,2\ng2,3,4\ng3,5,6\n", "b": "gene,c,d\ng4,0,1\ng3,7,8\ng1,9,10\n"})
    assert table(cli("import", *paths, "--shared-genes")) == {
        "g1": {"a": 1, "b": 2, "c": 9, "d": 10},
        "g3": {"a": 5, "b": 6, "c": 7, "d": 8},
    }


def test_genes_are_joined_by_id(cli, files):
    paths = files({"a": "g1\tX\t1\ng2\tY\t2\n", "b": "g2\tY\t4\ng1\tX\t3\n"})
    assert table(cli("import", *paths, "--names", "p,q"))["g1"] == {"gene_name": "X", "p": 1, "q": 3}


@pytest.mark.parametrize("header", ["", "\t\t\tx.bam\n"])
def test_any_attribute_of_htseq_is_text(cli, files, header):
    paths = files({"a": header + "g1\t672\tX\t1\ng2\t7157\tY\t2\n__no_feature\t\t\t9\n"})
    assert table(cli("import", *paths)) == {
        "g1": {"attribute": 672, "gene_name": "X", "a": 1},
        "g2": {"attribute": 7157, "gene_name": "Y", "a": 2},
    }


def test_the_gdcs_files_are_stars_and_unassigned_reads_can_be_kept(cli, files):
    content = (
        "# gene-model: GENCODE v36\ngene_id\tgene_name\tunstranded\tstranded_first\tstranded_second\ttpm\n"
        "N_noFeature\t\t7\t99\t8\t\ng1\tX\t52\t2\t50\t1.5\n"
    )
    paths = files({"a.rna_seq.augmented_star_gene_counts.tsv": content})
    assert table(cli("import", *paths)) == {"g1": {"gene_name": "X", "a": 50}}
    kept = files({"kept": cli("import", *paths, "--unassigned").stdout})
    assert read_counts(*kept).unassigned == {"a": {"no_feature": 8}}


def test_a_bacterial_gene_is_its_own_transcript(cli, files):
    lines = [("gene", "ID=gene-t1"), ("CDS", "ID=cds-1;Parent=gene-t1"), ("CDS", "ID=t2")]
    lines += [("gene", "ID=gene-H"), ("rRNA", "ID=rna-t3;Parent=gene-H")]
    annotation = files({"map": "".join(FEATURE.format(*line) for line in lines)})
    done = cli("import", *files(quantified("{}/quant.sf")), "--tx2gene", *annotation)
    assert list(table(done)) == ["t1", "t2", "H"]


@pytest.mark.parametrize(
    "content", ["tx,Gene description\nt1,a b\nt2,a b\nt3,c d\n", "t1,p1,G\nt2,p2,G\nt3,p3,H\n"]
)
def test_an_unclear_column_of_genes_is_refused(cli, files, content):
    done = cli("import", *files(quantified("{}/quant.sf")), "--tx2gene", *files({"map": content}))
    assert (done.exit_code, "heading 'gene_id'" in done.stderr) == (1, True)


def test_files_are_checked_for_raw_counts_as_a_table_is(cli, files):
    paths = files({"a.FPKM.txt": "g1\t50.21\ng2\t9.38\n", "b.FPKM.txt": "g1\t126.5\ng2\t9.96\n"})
    assert "not raw counts" in cli("import", *paths, "--names", "a,b").stderr
    assert table(cli("import", *paths, "--names", "a,b", "--assume-counts"))["g2"] == {"a": 9, "b": 10}


def test_lengths_scale_a_merged_table_as_import_does_and_only_once(cli, files):
    counts, lengths, partial = files(
        {
            "counts": "gene,a,b\nG,100,300\nH,200,200\nI,0.4,0.4\n",
            "lengths": "gene,name,b,a\nH,h,200,200\nG,g,300,100\nI,i,50,50\nJ,j,0,0\n",
            "partial": "gene,a,b\nG,100,300\n",
        }
    )
    expected = [[150, 150, 0], [250, 250, 0]]
    first = cli("normalize", counts, "--lengths", lengths)
    again = cli("normalize", "--lengths", lengths, input=first.stdout)
    assert read_counts(*files({"again": again.stdout})).counts.tolist() == expected
    frames = [pd.read_csv(path, index_col=0) for path in (counts, lengths)]
    assert api.filter(frames[0], lengths=frames[1], min_count=0).to_numpy().T.tolist() == expected
    assert "lacks the genes 'H', 'I'" in cli("normalize", counts, "--lengths", partial).stderr
    assert "no lengths" in cli("normalize", counts, "--lengths", counts).stderr


def test_strands_that_disagree_are_refused_unless_one_is_chosen(cli, files):
    paths = files({"a": STAR_TOTALS + "g\t99\t1\t98\n", "b": STAR_TOTALS + "g\t99\t50\t49\n"})
    assert "disagree" in cli("import", *paths).stderr
    assert table(cli("import", *paths, "--strand", "forward")) == {"g": {"a": 1, "b": 50}}


@pytest.mark.parametrize("name", QUANTIFIERS)
@pytest.mark.parametrize("form", TX2GENE)
def test_a_switch_of_isoform_is_no_change_in_expression(cli, files, name, form):
    done = cli("import", *files(quantified(name)), "--tx2gene", *files({"map": TX2GENE[form]}))
    assert table(done) == {"G": {"a": 150, "b": 250}, "H": {"a": 150, "b": 250}}


def test_rsem_names_the_genes_itself_and_a_folder_stands_for_its_file(cli, files):
    assert table(cli("import", *files(quantified("{}.isoforms.results"))))["G"] == {"a": 150, "b": 250}
    folders = [path.parent for path in files(quantified("{}/quant.sf"))]
    assert list(table(cli("import", *folders, "--transcripts"))) == ["t1.1", "t2.1", "t3.1"]


def test_transcripts_without_a_gene_are_left_out_with_a_warning(cli, files):
    done = cli("import", *files(quantified("{}/quant.sf")), "--tx2gene", *files({"map": "t1\tG\nt2\tG\n"}))
    assert (table(done), "warning: Left out 1 transcripts, with 50.0%" in done.stderr) == (
        {"G": {"a": 100, "b": 300}},
        True,
    )


@pytest.mark.parametrize(
    ("contents", "options", "code", "message"),
    [
        ({"a": "g1\t1\ng2\t2\n", "b": "g1\t1\n"}, [], 1, "only one has 'g2'"),
        ({"a": "g\t1\n", "b": STAR_TOTALS + "g\t1\t1\t1\n"}, [], 1, "one tool"),
        ({"a": "g\t1\ng\t2\n"}, [], 1, "Duplicate"),
        ({"a": "gene,x,y\ng,n/a,2\nh,3,4\n"}, [], 1, "'n/a' is not a number"),
        ({"a": "g\t-1\n"}, [], 1, "negative"),
        ({"a": "gene,x,y\ng,1,2\n", "b": "gene,y,z\ng,1,2\n"}, [], 1, "have a sample 'y'"),
        ({"a": "gene,x,y\ng,1,2\n", "b": "gene,w,z\nh,1,2\n"}, [], 1, "--shared-genes"),
        ({"a": "gene,x,y\ng,1,2\n", "b": "gene,w,z\nh,1,2\n"}, ["--shared-genes"], 1, "No gene id"),
        ({"t": "gene,x,y\ng,1,2\n", **quantified("{}/quant.sf")}, [], 1, "one tool"),
        ({"a": "g\t1\t2\n__no_feature\t3\t4\n"}, [], 1, "give it a header"),
        ({"a": "Status\tx.bam\nAssigned\t9\n"}, [], 1, "Leave it out"),
        ({"a": "g\t1\n"}, ["--strand", "reverse"], 2, "Leave it out"),
        ({"a": "g\t1\n"}, ["--names", "x,y"], 2, "--names"),
        (quantified("{}/quant.sf"), [], 2, "--tx2gene"),
    ],
)
def test_what_cannot_be_joined_is_refused(cli, files, contents, options, code, message):
    done = cli("import", *files(contents), *options)
    assert (done.exit_code, message in done.stderr, done.stdout) == (code, True, "")
