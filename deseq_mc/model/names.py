"""Sample and column names: short names for paths, and which column a sheet's sample is."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

ALIGNMENT_FILE = re.compile(r"\.(?:bam|sam|cram)$", re.I)
# What aligners and counters add to a sample's name.
TOOL_ENDING = re.compile(
    r"(?:\.(?i:bam|sam|cram|gz|bz2|xz|txt|tsv|csv|tab|out|sf|gbgout|results|genes|isoforms)"
    r"|(?:^|[._-])(?i:quant|abundance|counts?|htseq|featureCounts|sorted|sortedByCoord|markdup|accepted_hits)"
    r"|\.rna_seq\.(?:augmented_)?star_gene_counts"
    r"|[._-]?(?:Aligned|ReadsPerGene))$"
)


def path_names(path: str) -> list[str]:
    """Names for the sample in a file, shortest first: the file's own, its folders', then longer ones."""
    *folders, stem = re.split(r"[/\\]", path)
    stems = [stem]
    while (shorter := TOOL_ENDING.sub("", stems[0])) != stems[0]:
        stems.insert(0, shorter)
    folders = [folder for folder in reversed(folders) if folder not in ("", ".", "..")]
    joined = ["_".join(filter(None, [*folders[depth::-1], stems[0]])) for depth in range(len(folders))]
    own_first = [stems[0], *(joined[:1] if stems[0] else []), *folders, *joined, *stems[1:], path]
    return [name for name in dict.fromkeys(own_first) if name]


def short_names(paths: Sequence[str]) -> list[str]:
    """The shortest kind of name that tells all the files apart."""
    choices = [path_names(path) for path in paths]
    for rank in range(max(map(len, choices), default=0)):
        names = [names[min(rank, len(names) - 1)] for names in choices]
        if len(set(names)) == len(set(paths)):
            return names
    return list(paths)


def folded(name: str) -> str:
    """Without what a reader cannot see, or does not heed: case, kinds of spaces, how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def match_samples(wanted: Sequence[str], columns: Sequence[str]) -> list[int | None]:
    """Each wanted name's column: by the name, by a short name of its path, or in another case."""
    positions: dict[str, int | None] = {column: position for position, column in enumerate(columns)}
    if all(name in positions for name in wanted):
        return [positions[name] for name in wanted]
    alike: dict[str, int | None] = {}
    for position, key in enumerate(map(folded, columns)):
        alike[key] = None if key in alike else position

    def find(name: str) -> int | None:
        spellings = [name, *path_names(name)] if TOOL_ENDING.search(name) else [name]
        return next((positions[s] for s in spellings if s in positions), alike.get(folded(name)))

    found = [find(name) for name in wanted]
    claims = Counter(found)
    return [
        position if position is None or claims[position] == 1 or columns[position] == name else None
        for name, position in zip(wanted, found, strict=True)
    ]


def made_unique(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A name that is taken or repeated gets `.1`, `.2` and so on, as in R."""
    names, used, unique = list(names), set(taken), []
    reserved = set(names)
    for name in names:
        candidate, number = name, 0
        while candidate in used or (number and candidate in reserved):
            number += 1
            candidate = f"{name}.{number}"
        used.add(candidate)
        unique.append(candidate)
    return unique
