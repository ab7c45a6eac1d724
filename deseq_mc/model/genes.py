"""What to call a gene in a figure."""

import pyarrow as pa

from deseq_mc.arrays import Integers
from deseq_mc.model.columns import arrow_of

SYMBOL_COLUMNS = ("gene_name", "gene_symbol", "symbol", "genename", "name")
NO_SYMBOL = ("", "NA")


def gene_labels(table: pa.Table, rows: Integers) -> tuple[str, ...]:
    """The genes' symbols where the table has them, and otherwise their ids."""
    texts = {
        field.name.casefold(): field.name for field in table.schema if not pa.types.is_floating(field.type)
    }
    column = next((texts[name] for name in SYMBOL_COLUMNS if name in texts), "gene")
    ids, symbols = (table.column(name).take(arrow_of(rows)).to_pylist() for name in ("gene", column))
    return tuple(gene if symbol in NO_SYMBOL else symbol for gene, symbol in zip(ids, symbols, strict=True))
