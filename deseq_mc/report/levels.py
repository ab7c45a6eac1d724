"""The summary page of `run --by`, which leads to each level's report."""

from collections.abc import Mapping, Sequence

from deseq_mc.model.diagnostics import Overview
from deseq_mc.report.page import DEFAULT_TITLE, environment


def summary_page(
    column: str,
    levels: Sequence[tuple[str, str, Overview, Sequence[str]]],
    skipped: Mapping[str, str],
    title: str | None,
) -> bytes:
    """Each of `levels` has its name, the path of its page, its numbers and its warnings."""
    template = environment().get_template("levels.html")
    html = template.render(column=column, levels=levels, skipped=skipped, title=title or DEFAULT_TITLE)
    return html.encode(errors="replace")
