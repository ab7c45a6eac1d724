import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import sync_playwright

from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.report.page import page
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.options.experiment import ExperimentOptions
from deseq_mc.steps.options.results import HitOptions
from deseq_mc.steps.options.run import RunOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.present.contrasts import genes_and_sets, hit_rule, split_by_contrast
from deseq_mc.steps.present.overview import overview_of
from deseq_mc.steps.run import analyze
from deseq_mc.steps.simulate import simulate
from tests.report.reader import FLAGS, WINDOW, Reader, program


@pytest.fixture(scope="session")
def overview():
    """From a count table and the options of `run` to the numbers of its report."""

    def make(table, rule=None, **options):
        analysis = analyze(table, RunOptions(**options))
        tables = {"multi": analysis.multi, "pairwise": analysis.pairwise}
        return overview_of(analysis.fitted, split_by_contrast(tables, rule or hit_rule(HitOptions())))

    return make


@pytest.fixture(scope="session")
def awkward(overview):
    """The overview and page of an experiment whose names look like code. Its first four genes are hits."""
    counts = simulate(SimulateOptions(genes=300, conditions=2, changed=0)).table.counts.copy()
    counts[:, :4] = np.outer([101, 95, 108, 4100, 3900, 4300], [1, 2, 3, 4])
    counts[3:, 4] = counts[3:, 4] + 3_000_000_001
    ids = ["</script><script>document.title='broken'</script>", r"$$\oops$$", "=1+1", "TP53"]
    ids += [f"TP53I{number}" for number in range(296)]
    samples = ("<script>alert(1)</script>", "$a$", "=2+2", "_b", "{{ 7 * 7 }}", "日本")
    table = CountTable(pa.table({"gene": ids}), samples, counts)
    numbers = overview(
        set_experiment(table, None, ExperimentOptions(conditions=["<b>$5"] * 3 + ["=A1 & $6"] * 3))
    )
    return numbers, page(numbers, title="<i>Title</i>").decode()


@pytest.fixture(scope="session")
def time_course(gene_sets):
    """The analysis, overview and page of four donors at four times, with symbols and gene sets."""
    random = np.random.default_rng(1)
    minutes, donors = np.tile([0, 15, 30, 120], 4), np.repeat(range(4), 4)
    slopes = random.normal(0, 1, 600) * (random.random(600) < 0.3)
    logs = (
        random.normal(4, 2, 600)
        + np.outer(np.log1p(minutes) / 3, slopes)
        + random.normal(0, 0.3, (4, 600))[donors]
    )
    counts = random.negative_binomial(25, 25 / (25 + np.exp(logs))).astype(float)
    symbols = ["SEPT2", "=1+1", "1-Mar", "007", "TP53I3", "NA", *(f"Sym{number}" for number in range(6, 600))]
    genes = pa.table(
        {"gene": [f"ENSG{number:011}.{number % 9 + 1}" for number in range(600)], "SYMBOL": symbols}
    )
    samples = tuple(f"d{donor}_t{minute}" for donor, minute in zip(donors, minutes, strict=True))
    columns = {
        "donor": [f"D{donor}" for donor in donors],
        "minute": map(str, minutes),
        "bench": "ab" * 2 + "ba" * 2 + "aabbbbaa",
    }
    sheet = SampleSheet(samples, {name: tuple(values) for name, values in columns.items()})
    table = CountTable(genes, samples, counts, unassigned={name: {"no_feature": 1000} for name in samples})
    table = set_experiment(table, sheet, ExperimentOptions(design="~ donor + minute"))
    analysis = analyze(table, RunOptions(reference="0", shrink=True))
    tables = {
        "multi": analysis.multi,
        "pairwise": analysis.pairwise,
        "sets": gene_sets(analysis, reference="0"),
    }
    numbers = overview_of(analysis.fitted, *genes_and_sets(tables, hit_rule(HitOptions(padj=0.05 / 3))))
    return analysis, numbers, page(numbers).decode()


@pytest.fixture(scope="session")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS.split())
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def context(browser):
    """At half the resolution, which lays the page out alike and paints a quarter of the pixels."""
    context = browser.new_context(
        viewport=WINDOW,
        device_scale_factor=0.5,
        offline=True,
        permissions=["clipboard-read", "clipboard-write"],
    )
    context.set_default_timeout(60_000)
    return context


@pytest.fixture
def read(context, tmp_path):
    """Opens a page, given as a path, an address or its text, for one test."""
    readers = []

    def open_page(page):
        if isinstance(page, str) and not page.startswith("file:"):
            (tmp_path / "report.html").write_text(page, encoding="utf-8")
            page = tmp_path / "report.html"
        readers.append(Reader(context, page if isinstance(page, str) else page.as_uri()))
        return readers[-1]

    yield open_page
    for reader in readers:
        errors = reader.take_errors()
        reader.close()
        assert errors == []


@pytest.fixture(scope="session")
def opened(context, time_course, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_text(time_course[2], encoding="utf-8")
    return Reader(context, path.as_uri())


@pytest.fixture
def reader(opened):
    """The time course, on the contrast of minute 120, with the report's own limits and plain fold changes."""
    opened.evaluate("scrollTo(0, 0), byId('drag').value = 'select'")
    opened.open("contrast=120_vs_0&changes=plain")
    yield opened
    assert opened.take_errors() == []


@pytest.fixture(scope="session")
def last(time_course):
    """The results of minute 120 against 0."""
    return time_course[1].contrasts[3].results.table.to_pandas().set_index("gene")
