"""Run what the manual shows.

An `sh` block must work, and must print the `text` block that follows it. A `console` block is only shown,
unless it quotes an error.
"""

import os
import re
import runpy
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from deseq_mc import api
from tests.forked import forking_command

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NUMBER = re.compile(r"(?<!\w)(\d+(?:[,.]\d+)*)(?!\w)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def quoted_lines(page):
    """Return the lines of output that stand right under a block of commands."""
    quotes = re.findall(
        r"^```sh\n[^`]*^```\n\n```text\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )
    return pieces("".join(quotes))


def quoted_stops(page):
    """Return each command that the page shows with its error, and that error."""
    return re.findall(r"^\$ (deseq-mc .*)\n(error: .*)", "".join(blocks(page, "console")), re.M)


def pieces(text):
    """Cut quoted output into lines, and at any dots."""
    return [piece.strip() for piece in re.split(r"\n|…|\.\.\.", text) if piece.strip()]


def is_near(quoted, printed):
    """Let numbers be off by 2, 0.02 or 5%: on another machine, a gene at the limit may fall the other way."""
    slack = 0.02 if "." in quoted else 2
    quoted, printed = (float(number.replace(",", "")) for number in (quoted, printed))
    return printed == pytest.approx(quoted, abs=slack, rel=0.05)


def is_printed(line, output):
    if line.isdecimal():  # Any number of any message could pass for it.
        return any(is_near(line, count) for count in re.findall(r"^ *(\d+)$", output, re.M))
    pattern = NUMBER.pattern.join(map(re.escape, NUMBER.split(" ".join(line.split()))[::2]))
    return any(
        all(map(is_near, NUMBER.findall(line), found.groups()))
        for found in re.finditer(pattern, " ".join(output.split()))
    )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    with forking_command(folder):
        yield os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture
def project(tmp_path):
    """A folder with the files that the pages name."""
    rng = np.random.default_rng(0)
    counts = api.simulate(genes=200, conditions=2, replicates=12, fold_change=5)[0]
    counts.to_csv(tmp_path / "counts.tsv", sep="\t")
    sheet = {
        "sample": counts.columns,
        "condition": np.repeat(["control", "treated"], 12),
        "donor": np.tile(np.arange(1, 13), 2),
        "genotype": np.tile(np.repeat(["wt", "mut"], 6), 2),
        "time": np.tile([0, 30, 60], 8),
        "age": rng.integers(20, 70, 24),
        "library": np.repeat([f"L{number}" for number in range(12)], 2),
    }
    pd.DataFrame(sheet).to_csv(tmp_path / "samples.tsv", sep="\t", index=False)
    place = pd.DataFrame(
        {"Chr": "I", "Start": 1, "End": 900, "Strand": "+", "Length": 900}, index=counts.index
    )
    table = place.join(counts.rename(columns="bam/{}.bam".format)).rename_axis("Geneid").to_csv(sep="\t")
    (tmp_path / "featurecounts.txt").write_text(f"# Program:featureCounts v2.0.0\n{table}")
    genes = (
        f'I\tsim\tgene\t1\t900\t.\t+\t.\tgene_id "{gene}"; gene_name "{gene.upper()}";\n'
        for gene in counts.index
    )
    (tmp_path / "genes.gtf").write_text("".join(genes))
    pd.DataFrame({"id": counts.index, "symbol": counts.index.str.upper()}).to_csv(
        tmp_path / "biomart.tsv", sep="\t", index=False
    )
    pd.DataFrame({"tx": counts.index + "t", "gene": counts.index}).to_csv(
        tmp_path / "tx2gene.csv", index=False
    )
    sets = (f"set{n}\tna\t" + "\t".join(counts.index[n::10]) + "\n" for n in range(10))
    (tmp_path / "go.gmt").write_text("".join(sets))
    write_sample_files(counts, tmp_path)
    (tmp_path / "testdata").symlink_to(ROOT / "testdata")
    return tmp_path


def write_sample_files(counts, folder):
    (folder / "star").mkdir()
    totals = "".join(
        f"N_{name}\t9\t9\t9\n" for name in ("unmapped", "multimapping", "noFeature", "ambiguous")
    )
    for sample, reads in counts.items():
        rows = "".join(f"{gene}\t{count}\t0\t{count}\n" for gene, count in reads.items())
        (folder / f"star/{sample}_ReadsPerGene.out.tab").write_text(totals + rows)
        quant = {"Length": 900, "EffectiveLength": 700, "TPM": 1e6 * reads / reads.sum(), "NumReads": reads}
        (folder / "salmon" / sample).mkdir(parents=True)
        pd.DataFrame(quant).rename("{}t".format).to_csv(
            folder / f"salmon/{sample}/quant.sf", sep="\t", index_label="Name"
        )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_shell_commands_run_and_print_what_the_page_says(page, project, environment):
    if ".h5ad" in "".join(blocks(page, "sh")):
        pytest.importorskip("h5py")
    commands, expected = blocks(page, "sh"), quoted_lines(page)
    for command, error in quoted_stops(page):
        commands.append(f"if {command}; then exit 1; fi")
        expected += pieces(error)
    script = ["bash", "-euo", "pipefail", "-c", "\n".join(commands)]
    done = subprocess.run(script, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert [line for line in expected if not is_printed(line, done.stdout + done.stderr)] == []


def test_the_python_example_finds_hits(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    exec(blocks(ROOT / "docs/python.md", "python")[0], {})
    printed = capsys.readouterr().out
    assert all(is_printed(line, printed) for line in pieces(blocks(ROOT / "docs/python.md", "text")[0]))
    hits, truth = api.read("hits.tsv"), pd.read_csv("testdata/truth.tsv", sep="\t", index_col=0)
    assert len(hits) > 100
    assert truth["changed"][hits["gene"]].mean() > 0.9


def kinds_of_hits(name, test, **options):
    """Count the hits of a table in testdata/designs by what the simulation did to them."""
    start = ROOT / "testdata/designs" / name
    hits = api.filter(api.adjust(test(f"{start}.tsv", f"{start}-samples.tsv", **options)))
    truth = pd.read_csv(f"{start}-truth.tsv", sep="\t", index_col=0)["truth"]
    return Counter(truth.reindex(hits["gene"]))


def test_the_ribo_seq_recipe_tells_translation_from_transcription():
    question = {"contrast": ("ribo", "rna"), "interaction": ("condition", "starved", "fed")}
    found = kinds_of_hits("ribo", api.test_pairwise, design="~ culture + condition * assay", **question)
    assert [found["translation"], found["transcription"]] == pytest.approx([44, 0], abs=2)


@pytest.mark.parametrize(
    ("test", "options", "quoted"),
    [
        (api.test_multi, {"design": "~ dose"}, [65, 20]),
        (api.test_pairwise, {"design": "~ step", "numeric": ["step"]}, [76, 0]),
        (api.test_multi, {"design": "~ spline(step, 2)", "reduced": "~ step"}, [0, 20]),
    ],
)
def test_each_question_about_doses_finds_its_own_genes(test, options, quoted):
    found = kinds_of_hits("doses", test, **options)
    assert [found["steady"], found["peaks"]] == pytest.approx(quoted, abs=2)


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs/write_commands.py"))["reference"]()
    assert (ROOT / "docs/commands.md").read_text(encoding="utf-8") == reference, "Run `make docs`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name} has no heading {anchor}"
