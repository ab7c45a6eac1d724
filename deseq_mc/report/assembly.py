"""Put a page together from its template, its scripts, its numbers and BokehJS."""

import functools
import importlib.util
import json
import re
import textwrap
from pathlib import Path
from typing import Any

import jinja2

from deseq_mc import __version__
from deseq_mc.report import geometry, wording
from deseq_mc.report.packing import packed

DEFAULT_TITLE = "Differential expression report"
TEMPLATES, SCRIPTS = (Path(__file__).with_name(name) for name in ("templates", "scripts"))
LIBRARY_FILES = ("bokeh.min.js", "bokeh-api.min.js")


def rendered(template: str, **values: Any) -> bytes:
    """Fills a template. Every value is escaped, so users' names stay text."""
    html = _environment().get_template(template).render(values, version=__version__, notices=_notices())
    return html.encode(errors="replace")


@functools.cache
def packed_code(*scripts: str) -> tuple[str, str]:
    """Returns BokehJS and these scripts of ours, as the first two pieces that `loader.js` unpacks."""
    own = [b'"use strict";', *((SCRIPTS / f"{name}.js").read_bytes() for name in scripts)]
    return _packed_library(), packed(b"\n".join(own), level=6)


def packed_json(value: Any) -> str:
    """Returns a value, which may hold arrays, as a piece that `loader.js` unpacks."""
    return packed(json.dumps(value, separators=(",", ":"), default=lambda array: array.tolist()).encode())


@functools.cache
def _library() -> bytes:
    """Reads BokehJS from the installed package. Importing that would take longer than the analysis."""
    spec = importlib.util.find_spec("bokeh")
    assert spec is not None and spec.origin is not None
    folder = Path(spec.origin).parent / "server" / "static" / "js"
    return b"\n".join((folder / name).read_bytes() for name in LIBRARY_FILES)


@functools.cache
def _packed_library() -> str:
    return packed(_library())


def _notices() -> list[str]:
    """Returns the licence notices in BokehJS, which its compression would hide from a reader."""
    comments = re.findall(rb"/\*!\n(.*?)\*/", _library(), re.DOTALL)
    texts = (re.sub(r"(?m)^ *\*", "", comment.decode()) for comment in comments)
    return list(dict.fromkeys(textwrap.dedent(text).strip() for text in texts))


@functools.cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([TEMPLATES, SCRIPTS])
    made = jinja2.Environment(
        loader=loader,
        autoescape=True,
        optimized=False,  # Most templates run once.
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"thousands": "{:,.0f}".format, "plural": wording.plural}
    made.globals |= {
        "source": lambda name: loader.get_source(made, name)[0],
        "wording": wording,
        "color_of": geometry.color_of,
    }
    return made
