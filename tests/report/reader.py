"""A reader of the page, in headless Chromium."""

import os
import shutil
from xml.etree import ElementTree

import pytest
from python_calamine import CalamineWorkbook

FLAGS = "--disable-background-networking --disable-component-update --disable-sync --no-first-run"
FLAGS += " --disable-quic --disable-gpu"
WINDOW = {"width": 1280, "height": 900}


class Reader:
    def __init__(self, context, address):
        self.page, self.errors = context.new_page(), []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on(
            "console", lambda note: note.type in ("error", "warning") and self.errors.append(note.text)
        )
        self.page.goto(address)
        self.wait_until_ready()

    def __getattr__(self, name):
        return getattr(self.page, name)

    def wait_until_ready(self):
        """Figures are then painted only on demand, since painting is most of the cost of the tests."""
        self.evaluate("ready.then(() => void (window.usual = { drawNext, isInView }))")
        self.pause()

    def pause(self):
        self.evaluate("clearTimeout(drawing), void (drawNext = isInView = () => false)")

    def settle(self):
        """Lets the page draw all its figures, as it does by itself."""
        self.evaluate("Object.assign(window, usual), redraw()")
        self.wait_for_selector("body[aria-busy=false]")
        self.pause()

    def take_errors(self):
        """Those of the console so far. The figures that wait to be painted must be describable too."""
        self.evaluate("for (const figure of outdated) figure.describe(600)")
        errors, self.errors[:] = list(self.errors), []
        return errors

    def rows(self, selector="#gene-table tbody tr"):
        return self.eval_on_selector_all(
            selector, "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        )

    def listed(self):
        return self.evaluate("geneTable.items.map(gene => data.ids[gene])")

    def shown_gene(self):
        return self.text_content("#gene-detail h3") if self.is_visible("#gene-detail") else None

    def chart(self, figure, expression):
        """Of the chart's description, once in view. It is drawn only if the page knows it to be stale."""
        self.evaluate(
            """async (id) => {
              if (outdated.has(figures[id])) await figures[id].draw();
              figures[id].node.scrollIntoView({ block: "center" });
              await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
            }""",
            figure,
        )
        return self.evaluate(f"(({{ spec, chart }}) => {expression})(figures['{figure}'])")

    def pixel(self, figure, x, y):
        across, up = self.chart(figure, f"[chart.pixel('x', {x}), chart.pixel('y', {y})]")
        left, bottom = self.evaluate(f"figures['{figure}'].origin()")
        return left + across, bottom - up

    def drag(self, figure, start, end):
        start, end = self.pixel(figure, *start), self.pixel(figure, *end)
        self.mouse.move(*start)
        self.mouse.down()
        self.mouse.move(*end, steps=3)
        self.mouse.up()

    def clipboard(self, kind="text/plain"):
        return self.evaluate(
            "async kind => (await (await navigator.clipboard.read())[0].getType(kind)).text()", kind
        )

    def download(self, selector):
        with self.expect_download() as started:
            self.click(selector)
        self.saved_name = started.value.suggested_filename
        return started.value.path()

    def open(self, fields=""):
        """Goes to the view that these fields of the address name."""
        self.evaluate("fields => (history.pushState(null, '', `#${fields}`), followAddress(false))", fields)

    def wait_until_at(self, path):
        self.wait_for_url(lambda address: address.split("#")[0].endswith(path))
        self.wait_until_ready()

    def refresh(self):
        self.reload()
        self.wait_until_ready()

    def step(self, steps):
        """Presses Back or Forward, and waits until the page has followed."""
        self.evaluate(
            """steps => new Promise(done => {
              addEventListener("hashchange", () => done(), { once: true });
              history.go(steps);
            })""",
            steps,
        )

    def words(self, selector):
        """The text that can be seen."""
        return " ".join(self.inner_text(selector).split())

    def saved_words(self, figure):
        self.chart(figure, "0")
        root = ElementTree.parse(self.download(f"#{figure} >> text=SVG")).getroot()
        return " ".join(" ".join(root.itertext()).split())

    def workbook(self, tools):
        """Its rows by the titles of the columns, and the facts about it."""
        with open(self.download(f"{tools} >> text=Download"), "rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        (titles, *rows), about = (book.get_sheet_by_name(name).to_python() for name in ("Table", "About"))
        return [dict(zip(titles, row, strict=True)) for row in rows], dict(about)


def program(*names):
    """Finds one of these programs. Without any the test is skipped, but under `.ci/run` it fails."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("DESEQ_MC_REQUIRE_BROWSER") else pytest.skip
        give_up(f"The browser tests need {names[0]} on the PATH.")
    return path
