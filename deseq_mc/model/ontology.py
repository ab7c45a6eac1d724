"""An ontology, such as the Gene Ontology: its terms, and the wider terms that each belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

GO_ADDRESS = "https://purl.obolibrary.org/obo/go/go-basic.obo"


@dataclass(frozen=True)
class Term:
    """A term that is in use."""

    name: str
    namespace: str
    parents: Sequence[str]  # the ids of the terms that it is a kind of, or a part of


@dataclass(frozen=True)
class Ontology:
    """The terms by their ids, and what has become of the ids that are no longer in use."""

    terms: Mapping[str, Term]
    successors: Mapping[str, Sequence[str]]  # none, for a term that was withdrawn and not replaced
    release: str  # empty if the file does not state it

    def knows(self, term: str) -> bool:
        """Say whether this is an id of the ontology, in use or not."""
        return term in self.terms or term in self.successors

    def current(self, term: str) -> list[str]:
        """Return the ids in use that an id stands for. A replacement may itself have been replaced."""
        if term in self.terms:
            return [term]
        reached = [term]
        for each in reached:
            if each not in self.terms:
                reached += [later for later in self.successors.get(each, ()) if later not in reached]
        return [each for each in reached if each in self.terms]
