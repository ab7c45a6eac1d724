"""Sample and column names: short names for paths, and which column a sheet's sample is."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

ALIGNMENT_FILE = re.compile(r"\.(?:bam|sam|cram)$", re.I)
# What aligners and counters add to a sample's name.
TOOL_ENDING = re.compile(
    r"(?:\.(?i:bam|sam|cram|gz|bz2|xz|txt|tsv|csv|tab|out|sf|gbgout|results|genes|isoforms)"
    r"|(?:^|[._-])(?i:quant|abundance|counts?|htseq|featureCounts|sorted|sortedByCoord|markdup|accepted_hits)"
    r"|\.rna_seq\.(?:augmented_)?star_gene_counts"
    r"|[._-]?(?:Aligned|ReadsPerGene))$"
)


def path_names(path: str) -> list[str]:
    """List names for the sample in a file, shortest first: the file's own, its folders', then longer."""
    *folders, stem = re.split(r"[/\\]", path)
    stems = [stem]
    while (shorter := TOOL_ENDING.sub("", stems[0])) != stems[0]:
        stems.insert(0, shorter)
    folders = [folder for folder in reversed(folders) if folder not in ("", ".", "..")]
    joined = ["_".join(filter(None, [*folders[depth::-1], stems[0]])) for depth in range(len(folders))]
    own_first = [stems[0], *(joined[:1] if stems[0] else []), *folders, *joined, *stems[1:], path]
    return [name for name in dict.fromkeys(own_first) if name]


def short_names(paths: Sequence[str]) -> list[str]:
    """Name the files by the shortest kind of name that tells them all apart."""
    choices = [path_names(path) for path in paths]
    for rank in range(max(map(len, choices), default=0)):
        names = [names[min(rank, len(names) - 1)] for names in choices]
        if len(set(names)) == len(set(paths)):
            return names
    return list(paths)


def folded(name: str) -> str:
    """Remove from a name what a reader does not heed: case, kinds of spaces, how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def spellings_of(name: str, names: Collection[str]) -> list[str]:
    """Find a name that the user typed: as it is, or else in every other case that `names` has."""
    return [name] if name in names else [each for each in names if each.casefold() == name.casefold()]


def match_samples(wanted: Sequence[str], columns: Sequence[str]) -> list[int | None]:
    """Find each wanted name's column: by the name, by a short name of its path, or in another case."""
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


def pair_samples(wanted: Sequence[str], columns: Sequence[str]) -> list[int | None]:
    """Return each of a sheet's samples' columns: by `match_samples`, or if that finds none, by an affix."""
    found = match_samples(wanted, columns)
    if found.count(None) == len(found) and (pairing := pairing_by_affix(wanted, columns)):
        return list(pairing)
    return found


def pairing_by_affix(wanted: Sequence[str], columns: Sequence[str]) -> tuple[int, ...] | None:
    """Pair every name with a column by one prefix or suffix, on either side, if only one pairing fits."""
    if len(set(wanted)) < 2 or "" in wanted:
        return None
    pairings = set()
    positions = {column: position for position, column in enumerate(columns) if column}
    for column in positions:
        is_added = len(column) > len(wanted[0])
        short, long = (wanted[0], column) if is_added else (column, wanted[0])
        affixes = [(long.removesuffix(short), "")] * long.endswith(short)
        affixes += [("", long.removeprefix(short))] * long.startswith(short)
        for prefix, suffix in affixes:
            names = (_other_name(name, prefix, suffix, is_added) for name in wanted)
            found = tuple(positions[name] for name in takewhile(positions.__contains__, names))
            if len(found) == len(wanted):
                pairings.add(found)
    return pairings.pop() if len(pairings) == 1 else None


def _other_name(name: str, prefix: str, suffix: str, is_added: bool) -> str:
    """Add or take off the affix. The result is empty if that fails, or splits a number: S1 is not S10."""
    stem = name if is_added else name.removeprefix(prefix).removesuffix(suffix)
    joints = (prefix[-1:] + stem[:1], stem[-1:] + suffix[:1])
    if any(len(joint) == 2 and joint.isdecimal() for joint in joints) or (stem == name and not is_added):
        return ""
    return prefix + name + suffix if is_added else stem


def made_unique(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Add `.1`, `.2` and so on to a name that is taken or repeated, as R does."""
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
