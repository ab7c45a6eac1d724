"""`--ontology`: pass the genes of each term up to the wider terms, and name the terms."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.columns import text_of
from deseq_mc.model.gene_sets import Ontology
from deseq_mc.steps.enrich.sets import GeneSets, incidence, linked

log = logging.getLogger(__name__)

SHORT_NAMESPACES = {"bp": "biological_process", "mf": "molecular_function", "cc": "cellular_component"}
# An id within a longer name, as in `apoptosis (GO:0006915)`, or with the `_` of a web address.
TERM_ID = re.compile(r"([A-Za-z]+)[:_](\d+)")


def with_wider_terms(sets: GeneSets, ontology: Ontology, namespaces: Sequence[str]) -> GeneSets:
    """Return a set for each term of these namespaces, with the genes of all the terms under it.

    A set that the ontology does not know stays as it is, unless namespaces are chosen.
    """
    wanted = {_namespace(name, ontology) for name in namespaces}
    sets = sets.take(np.flatnonzero(sets.sizes))
    given = [_term_id(name, ontology) for name in sets.names.column("set").to_pylist()]
    _report(given, ontology, is_narrowed=bool(wanted))
    own_terms = [ontology.current(name) if ontology.knows(name) else [name] for name in given]
    parents = _parents_above(own_terms, ontology)
    places = {term: place for place, term in enumerate(sorted(parents))}

    # Each product doubles the number of links that are followed, until no wider term is left.
    above = incidence([[places[each] for each in (term, *parents[term])] for term in places], len(places))
    above = linked(above, above)
    while (further := linked(above, above)).nnz > above.nnz:
        above = further
    own = incidence([[places[term] for term in terms] for terms in own_terms], len(places))
    members = linked(linked(own, above).T, sets.members)

    names = _names(list(places), ontology, dict(zip(given, sets.names.to_pylist(), strict=True)))
    kept = np.flatnonzero([not wanted or name in wanted for name in names.column("namespace").to_pylist()])
    if not len(kept):
        raise DataError(f"No gene has a term of {listing(sorted(wanted))}. Leave out --namespace.")
    return GeneSets(names, members).take(kept)


def _namespace(name: str, ontology: Ontology) -> str:
    known = {each.casefold(): each for each in {term.namespace for term in ontology.terms.values()} if each}
    for spelling in (name.casefold().replace(" ", "_"), name.casefold(), SHORT_NAMESPACES.get(name.lower())):
        if spelling in known:
            return known[spelling]
    choices = f"Choose from {listing(sorted(known.values()))}" if known else "It has none: leave it out"
    raise UsageError(f"--namespace: the ontology has no '{name}'. {choices}.")


def _term_id(name: str, ontology: Ontology) -> str:
    if ontology.knows(name):
        return name
    return next(filter(ontology.knows, (":".join(parts).upper() for parts in TERM_ID.findall(name))), name)


def _parents_above(own_terms: Sequence[Sequence[str]], ontology: Ontology) -> dict[str, list[str]]:
    """Return the parents of these terms, and of every term above them."""
    parents: dict[str, list[str]] = {}
    waiting = [term for terms in own_terms for term in terms]
    while waiting:
        if (term := waiting.pop()) not in parents:
            listed = ontology.terms[term].parents if term in ontology.terms else ()
            parents[term] = [each for parent in listed for each in ontology.current(parent)]
            waiting += parents[term]
    return parents


def _names(ids: Sequence[str], ontology: Ontology, earlier: dict[str, dict[str, str]]) -> pa.Table:
    terms = [ontology.terms.get(each) for each in ids]
    descriptions = [
        term.name if term else earlier[each].get("description", "")
        for each, term in zip(ids, terms, strict=True)
    ]
    namespaces = [term.namespace if term else "" for term in terms]
    return pa.table(
        {"set": text_of(ids), "description": text_of(descriptions), "namespace": text_of(namespaces)}
    )


def _report(given: Sequence[str], ontology: Ontology, is_narrowed: bool) -> None:
    """Say which of the sets' terms are not in use, and refuse sets that have no term which is."""
    unknown = [name for name in given if not ontology.knows(name)]
    retired = [name for name in given if ontology.knows(name) and name not in ontology.terms]
    withdrawn = [name for name in retired if not ontology.current(name)]
    if len(unknown) + len(withdrawn) == len(given):
        raise DataError(
            f"None of the sets ({listing(given, most=3)}) is a term of the ontology, whose ids look like "
            f"'{next(iter(ontology.terms))}'. Name the column of such ids with --set-column, or leave out "
            "--ontology."
        )
    if len(retired) > len(withdrawn):
        log.info(f"Replaced {len(retired) - len(withdrawn):,} old ids of terms by their present ones.")
    if withdrawn:
        log.info(
            f"Left out {len(withdrawn):,} obsolete terms with no successor: {listing(withdrawn, most=3)}."
        )
    if unknown:
        fate = "are left out" if is_narrowed else "are tested as they are"
        log.warning(
            f"The ontology lacks {len(unknown):,} of the {len(given):,} terms ({listing(unknown, most=3)}). "
            f"They {fate}, and their genes pass to no wider term. Use an ontology as new as the sets."
        )
