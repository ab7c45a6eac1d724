"""The size of a report, and how soon it answers in Chromium: `python -m benchmarks.report_page PAGE...`.

Each time is given twice: as waited for, and as the processor time of the page's process, which other
work on the machine does not lengthen.
"""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

FLAGS = "--disable-background-networking --disable-component-update --disable-sync --no-first-run"
FLAGS += " --disable-quic --disable-gpu"
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
CHANGES = ("padj: 0.01", "contrast: data.contrasts.at(-1)", "lfc: 1", "contrast: data.contrasts[0]", "lfc: 0")


def measure(browser: Browser, path: Path) -> None:
    page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def clocks() -> tuple[float, float]:
        metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
        return time.perf_counter(), metrics["ProcessTime"]

    def timed(action: Callable[[], object], before: tuple[float, float]) -> tuple[float, float]:
        action()
        page.evaluate(f"ready.then(() => clearTimeout(drawing)).then(() => {PAINTED})")
        after = clocks()
        page.evaluate("redraw()")
        page.wait_for_selector("body[aria-busy=false]", timeout=120_000)
        return after[0] - before[0], after[1] - before[1]

    def open_at_the_plots() -> None:
        page.goto(path.resolve().as_uri())
        page.evaluate("ready.then(() => byId('genes').scrollIntoView()).then(() => redraw())")

    opening = timed(open_at_the_plots, (time.perf_counter(), 0))  # in a new process
    changes = [
        timed(lambda change=change: page.evaluate(f"update({{{change}}})"), clocks()) for change in CHANGES
    ]
    slowest = map(max, zip(*changes, strict=True))
    print(
        "{}: {:.1f} MB; usable in {:.2f} s ({:.2f} s); slowest change {:.2f} s ({:.2f} s)".format(
            path, path.stat().st_size / 1e6, *opening, *slowest
        )
    )
    page.close()


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
        for name in sys.argv[1:]:
            measure(chromium, Path(name))
