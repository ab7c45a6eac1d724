"""Read a list of gene ids: one a line, or the first column of a table."""

import re

from deseq_mc.errors import DataError
from deseq_mc.io.streams import FilePath, Source, open_source
from deseq_mc.io.tabular.dialect import SPACES, find_delimiter, split_rows
from deseq_mc.io.tabular.formats import grid_of, is_binary_table
from deseq_mc.io.tabular.text_input import line_blocks
from deseq_mc.model.headings import GENE_LIST_HEADING


def read_gene_list(path: FilePath) -> tuple[str, ...]:
    """Return the distinct ids of a list in their order, without any heading or comments."""
    with open_source(path) as source:
        ids = [cell.strip() for cell in _first_column(source)]
    # `# note` is a comment, and `#7` is a gene.
    ids = [gene for gene in ids if gene and not re.match(r"#+(?:\s|$)", gene)]
    ids = ids[1:] if ids and GENE_LIST_HEADING.fullmatch(ids[0]) else ids
    if not ids:
        raise DataError(f"The gene list {source.name} is empty. Write one gene id a line.")
    return tuple(dict.fromkeys(ids))


def _first_column(source: Source) -> list[str]:
    if is_binary_table(source):
        return [row.cells[0] for row in grid_of(source, lambda rows: None).rows()]
    text = b"".join(line_blocks(source)).decode()
    delimiter = find_delimiter(text[:20_000])
    return [row.cells[0] for row in split_rows(text, "\t" if delimiter == SPACES else delimiter) if row.cells]
