"""Write rankings, gene lists and finished documents, and name the files of contrasts."""

import json
import logging
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from deseq_mc.errors import UsageError, listing
from deseq_mc.io.streams import STANDARD_STREAM, FilePath, atomic_output

log = logging.getLogger(__name__)

LONGEST_STEM = 100


def ranking_lines(ids: Sequence[str], scores: Sequence[float]) -> list[str]:
    """Lay out GSEA's RNK format: an id, a tab and a score on each line, with no header or quotes."""
    if hidden := [gene for gene in ids if gene.startswith("#")]:
        log.warning(f"GSEA takes a line that starts with # for a comment, so it will skip {listing(hidden)}.")
    return [f"{gene}\t{score!r}" for gene, score in zip(ids, scores, strict=True)]


def write_lines(lines: Iterable[str], path: FilePath) -> None:
    """Write lines of text, replacing the file only once all are written."""
    with atomic_output(path) as file:
        file.write("".join(f"{line}\n" for line in lines).encode())


def write_json(content: object, path: FilePath) -> None:
    """Write JSON values, indented for a person to read."""
    write_lines([json.dumps(content, indent=2)], path)


def write_binary(content: bytes, path: FilePath, example: str) -> None:
    """Write a finished document, but never to a terminal. `example` is a file name for that message."""
    with atomic_output(path) as file:
        if file.isatty():
            raise UsageError(f"This output is not written to a terminal. Add -o {example}, or a pipe.")
        file.write(content)


def warn_of_stale(folder: Path, written: Collection[str], endings: Iterable[str]) -> None:
    """Name the lists in a folder that this export did not write. They may be the user's, and so stay."""
    found = (path.name for ending in endings for path in folder.glob(f"*.{ending}"))
    if stale := sorted(set(found) - set(written)):
        log.warning(
            f"'{folder}' also holds lists that are not from this export: {listing(stale, most=6)}. "
            "Delete them if they are out of date."
        )


def is_folder(path: str, file_suffixes: Collection[str] = ()) -> bool:
    """Tell whether a path means a folder. A new one does if it ends in a slash or has no file's extension."""
    if path == STANDARD_STREAM or os.path.exists(path):
        return path != STANDARD_STREAM and os.path.isdir(path)
    suffix = os.path.splitext(path)[1].lower()
    return suffix not in file_suffixes if file_suffixes else not suffix


def file_stems(names: Sequence[str]) -> list[str]:
    """Turn names into distinct ones that are safe on any file system, and in a shell."""
    stems = (re.sub(r"[^\w.+-]+", "_", name).lstrip(".-") or "contrast" for name in names)
    return distinct_names(
        (stem.encode()[:LONGEST_STEM].decode(errors="ignore") for stem in stems), LONGEST_STEM
    )


def distinct_names(names: Iterable[str], longest: int, reserved: Iterable[str] = ()) -> list[str]:
    """Cut names to length, and number those that would clash. Excel, macOS and Windows ignore case."""
    used, distinct = set(reserved), []
    for name in names:
        candidate, number = name[:longest], 1
        while candidate.casefold() in used:
            number += 1
            candidate = f"{name[: longest - len(str(number)) - 1]}_{number}"
        used.add(candidate.casefold())
        distinct.append(candidate)
    return distinct
