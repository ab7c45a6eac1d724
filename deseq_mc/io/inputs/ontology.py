"""Read an ontology from an OBO file, of version 1.2 or 1.4."""

import re
from collections.abc import Iterator

from deseq_mc.errors import DataError
from deseq_mc.io.streams import FilePath, Source, open_source
from deseq_mc.io.tabular.limits import check_limit
from deseq_mc.io.tabular.text_input import line_blocks
from deseq_mc.model.gene_sets import GO_ADDRESS, Ontology, Term

Stanza = dict[str, list[str]]  # the values of each tag

MOST_TERMS = 2_000_000
# The start of a stanza, or one of the tags that are used. Most lines are definitions and synonyms.
USED_LINE = re.compile(
    r"\n[^\S\n]*(\[|(?:id|name|namespace|is_a|relationship|alt_id|is_obsolete|replaced_by"
    r"|data-version|default-namespace):)[^\S\n]*(\S.*)"
)
AFTER_TEXT = re.compile(r"\s+(?:!.*|\{[\w:]+=.*)")  # a comment, or modifiers
PART_OF = ("part_of", "BFO:0000050")


def read_ontology(path: FilePath) -> Ontology:
    """Read the terms with their `is_a` and `part_of` links. Other links, such as `regulates`, are left."""
    terms: dict[str, Term] = {}
    successors: dict[str, list[str]] = {}
    with open_source(path) as source:
        stanzas = _stanzas(source)
        header = next(stanzas)
        usual_namespace = _text(header, "default-namespace:")
        for stanza in stanzas:
            if _text(stanza, "[") != "Term]" or "id:" not in stanza:
                continue
            term = _ids(stanza, "id:")[0]
            successors |= {other: [term] for other in _ids(stanza, "alt_id:")}
            if _text(stanza, "is_obsolete:") == "true":
                successors[term] = _ids(stanza, "replaced_by:") or successors.get(term, [])
            else:
                namespace = _text(stanza, "namespace:") or usual_namespace
                terms[term] = Term(_text(stanza, "name:"), namespace, _parents(stanza))
            check_limit(source.name, len(terms) + len(successors), MOST_TERMS, "terms")
    ontology = Ontology(terms, successors, _text(header, "data-version:"))
    _require_whole(ontology, source.name)
    return ontology


def _stanzas(source: Source) -> Iterator[Stanza]:
    """Yield the header, and then each stanza."""
    stanza: Stanza = {}
    for block in line_blocks(source):
        for tag, value in USED_LINE.findall("\n" + block.decode().replace("\r", "\n")):
            if tag == "[":
                yield stanza
                stanza = {}
            stanza.setdefault(tag, []).append(value)
    yield stanza


def _text(stanza: Stanza, tag: str) -> str:
    text = stanza[tag][0] if tag in stanza else ""
    if "!" in text or "{" in text:
        text = AFTER_TEXT.sub("", text)
    return (re.sub(r"\\(.)", r"\1", text) if "\\" in text else text).strip()


def _ids(stanza: Stanza, tag: str) -> list[str]:
    return [value.split(None, 1)[0] for value in stanza.get(tag, ())]


def _parents(stanza: Stanza) -> list[str]:
    links = (value.split() for value in stanza.get("relationship:", ()))
    return _ids(stanza, "is_a:") + [link[1] for link in links if link[0] in PART_OF and len(link) > 1]


def _require_whole(ontology: Ontology, source_name: str) -> None:
    """Refuse a file that lacks its own parent terms. Links to other ontologies are allowed."""
    if not ontology.terms:
        raise DataError(
            f"{source_name} is no OBO file: it has no [Term] with an id. The Gene Ontology's is {GO_ADDRESS}."
        )
    for name, term in ontology.terms.items():
        for parent in term.parents:
            if not ontology.knows(parent) and parent.partition(":")[0] == name.partition(":")[0]:
                raise DataError(
                    f"{source_name} lacks the term {parent}, to which {name} belongs. "
                    "The file may be cut short; fetch it again."
                )
