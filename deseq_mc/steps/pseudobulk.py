"""The `pseudobulk` step: sum single cells into samples, which are the replicates that a test needs."""

import logging
from contextlib import suppress
from itertools import compress, islice

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.cells import ALL, GENE_FEATURES, OTHER_FEATURES, CellMatrix, Cells, Labels
from deseq_mc.model.columns import arrow_of, codes_of, text_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from deseq_mc.model.headings import plain_name
from deseq_mc.model.names import made_unique
from deseq_mc.steps.options.experiment import PseudobulkOptions

log = logging.getLogger(__name__)

CELLS_COLUMN = "n_cells"
LEFT_OUT = -1  # in place of a cell's sample
FIRST_CELLS = slice(10_000)
MOST_SUMS = 10**9


def pseudobulk(cells: Cells, options: PseudobulkOptions) -> CountTable:
    """Sum the cells into a sample for each combination of the groups' values, in their levels' order."""
    if not options.group:
        choices = listing(cells.columns, most=60) or "the columns of --cells FILE"
        raise UsageError(f"Say which cells make a sample, as in --group donor. Choose from {choices}.")
    layer = _layer(cells, options.layer)
    groups = {name: _column(cells, name) for name in options.group}
    combinations = _combinations(groups)
    samples = _large_enough(combinations, groups, options.min_cells)
    sheet = _sheet(cells, groups, samples, _members(combinations))
    matrix = cells.matrices[layer]()
    sums = _sums(matrix, samples, options.assume_counts)
    if sums is None:
        raise _not_counts(cells, layer)
    genes, sums = _only_genes(matrix.genes, sums)
    log.info(
        f"Summed the counts in {layer} of {np.count_nonzero(samples != LEFT_OUT):,} cells into "
        f"{len(sheet.samples):,} samples. Their sheet has the columns {listing(sheet.columns, most=30)}."
    )
    table = CountTable(_distinct(genes), sheet.samples, sums, Experiment(sheet))
    return table.after("pseudobulk", group=list(groups), layer=layer, min_cells=options.min_cells)


def _layer(cells: Cells, given: str | None) -> str:
    """Return the layer that is named, or else the main one, or else the only one that holds counts."""
    if given is None and cells.main not in cells.matrices:
        possible = [name for name in cells.matrices if name not in cells.never_default]
        if len(counted := _layers_with_counts(cells)) > 1:
            raise DataError(
                f"Several layers of {cells.name} hold raw counts. Choose --layer from {listing(counted)}."
            )
        # Summing one that holds no counts gives the message that says why.
        named = [name for name in possible if cells.aliases.get("counts", "counts") == name]
        given = next(iter(counted or named or possible), None)
    layer = given or cells.main or ""
    layer = layer if layer in cells.matrices else cells.aliases.get(layer, layer)
    if layer not in cells.matrices:
        lack = f"matrix '{given}'" if given else "main matrix of counts"
        raise DataError(
            f"{cells.name} has no {lack}. Choose --layer from {listing(cells.matrices) or 'none'}."
        )
    return layer


def _layers_with_counts(cells: Cells) -> list[str]:
    """Name the layers that can be read, and whose first values are counts."""
    found = []
    for name in cells.matrices:
        if name not in cells.never_default:
            with suppress(DataError):
                blocks = cells.matrices[name]().entries(np.zeros(cells.count, dtype=np.int64))
                found += [name] * all(_are_counts(values) for _, values in islice(blocks, 4))
    return found


def _column(cells: Cells, name: str) -> Labels:
    if not cells.columns:
        raise UsageError(
            f"{cells.name} says nothing about its cells. Add --cells FILE, a table with their barcodes and "
            f"the column '{name}'."
        )
    if name not in cells.columns:
        raise DataError(f"The cells have no column '{name}'. Theirs are {listing(cells.columns, most=60)}.")
    return cells.columns[name](ALL)


def _combinations(groups: dict[str, Labels]) -> Integers:
    """Number each cell by its combination of the groups' values, in the order of their levels."""
    labelled = np.flatnonzero(np.logical_and.reduce([labels.codes >= 0 for labels in groups.values()]))
    samples = np.full(len(next(iter(groups.values())).codes), LEFT_OUT)
    if len(labelled) < len(samples):
        log.info(f"Left out {len(samples) - len(labelled):,} cells that lack a value in {listing(groups)}.")
    combined = np.zeros(len(labelled), dtype=np.int64)
    for labels in groups.values():
        combined = np.unique(combined * len(labels.levels) + labels.codes[labelled], return_inverse=True)[1]
    samples[labelled] = combined
    return samples


def _large_enough(combinations: Integers, groups: dict[str, Labels], min_cells: int) -> Integers:
    """Return each cell's sample, where only the combinations with enough cells are samples."""
    sizes = np.bincount(combinations[combinations != LEFT_OUT])
    kept = sizes >= min_cells
    if not kept.any():
        raise DataError(
            f"No combination of {listing(groups)} has {min_cells} cells; the largest has "
            f"{sizes.max(initial=0)}. Give fewer groups, or lower --min-cells."
        )
    if not kept.all():
        _note_small(groups, _members(combinations), kept, min_cells)
    return np.append(np.where(kept, np.cumsum(kept) - 1, LEFT_OUT), LEFT_OUT)[combinations]


def _members(samples: Integers) -> Integers:
    """One cell of each sample."""
    members = np.empty(samples.max() + 2, dtype=np.int64)
    members[samples] = np.arange(len(samples))
    return members[:LEFT_OUT]


def _names(groups: dict[str, Labels], members: Integers) -> list[str]:
    columns = [labels.texts(members) for labels in groups.values()]
    return made_unique("_".join(values) for values in zip(*columns, strict=True))


def _note_small(groups: dict[str, Labels], members: Integers, kept: np.ndarray, min_cells: int) -> None:
    small = members[~kept]
    names = listing(_names(groups, small), most=6)
    note = f"Left out {len(small):,} samples of fewer than {min_cells} cells: {names}."
    for name, labels in groups.items():
        if lost := sorted(set(labels.texts(small)) - set(labels.texts(members[kept]))):
            note += f" That skips all of {name} {listing(lost)}."
    log.info(note)


def _sheet(cells: Cells, groups: dict[str, Labels], samples: Integers, candidates: Integers) -> SampleSheet:
    """Make a sheet of every column that is constant within each sample.

    `candidates` has a cell of each sample before the small ones were left out. The levels take their order
    from those, so that --min-cells cannot turn a contrast round.
    """
    constant = {name: labels._replace(is_ordered=True) for name, labels in groups.items()}
    varying = []
    for name, read in cells.columns.items():
        if name in groups:
            continue
        # Most columns that vary show it in their first cells.
        if _is_constant(read(FIRST_CELLS), samples[FIRST_CELLS]) and _is_constant(
            labels := read(ALL), samples
        ):
            constant[name] = labels
        else:
            varying.append(name)
    if varying:
        log.info(f"Columns that vary within a sample, which a design cannot use: {listing(varying)}.")
    members = _members(samples)
    columns = {name: tuple(labels.texts(members)) for name, labels in constant.items()}
    orders = {name: _level_order(labels, candidates) for name, labels in constant.items()}
    columns[CELLS_COLUMN] = tuple(map(str, np.bincount(samples[samples != LEFT_OUT])))
    return SampleSheet(tuple(_names(groups, members)), columns, level_orders=orders)


def _level_order(labels: Labels, cells: Integers) -> tuple[str, ...]:
    """Return the levels of these cells: in the source's own order, or else as they first appear."""
    if labels.is_ordered:
        cells = cells[np.argsort(labels.codes[cells])]
    return tuple(dict.fromkeys(labels.texts(cells)))


def _is_constant(labels: Labels, samples: Integers) -> bool:
    kept = samples != LEFT_OUT
    return bool((labels.codes[kept] == labels.codes[_members(samples)[samples[kept]]]).all())


def _sums(matrix: CellMatrix, samples: Integers, assume_counts: bool) -> Floats | None:
    """Samples × genes, or None as soon as a value is no count."""
    count, genes = int(samples.max()) + 1, matrix.genes.num_rows
    if count * genes > MOST_SUMS:
        raise DataError(f"{count:,} samples of {genes:,} genes are too many. Give fewer or coarser groups.")
    sums = np.zeros((count + 1, genes))  # The last row takes the cells that are left out.
    # Adding waits for memory, and is twice as fast in half the bytes, for as long as no sum can overflow.
    tally: np.ndarray = sums.reshape(-1).view(np.uint32)[: sums.size].reshape(sums.shape)
    largest = 0 if assume_counts else np.iinfo(np.uint32).max // np.bincount(samples + 1)[1:].max()
    for positions, values in matrix.entries(samples % (count + 1) * genes):
        if not _are_counts(values, assume_counts):
            return None
        if tally is not sums and values.max(initial=0) > largest:
            tally = _widened(tally, sums)
        np.add.at(tally.reshape(-1), positions, values.astype(tally.dtype))
    return (np.rint(sums, out=sums) if tally is sums else _widened(tally, sums))[:count]


def _widened(tally: np.ndarray, sums: Floats) -> Floats:
    """The tally lies in the first half of `sums`, so the last rows move first."""
    for row in reversed(range(len(sums))):
        sums[row] = tally[row].copy()
    return sums


def _are_counts(values: np.ndarray, may_be_fractional: bool = False) -> bool:
    is_whole = may_be_fractional or values.dtype.kind != "f" or (np.rint(values) == values).all()
    return bool(is_whole and values.min(initial=0) >= 0 and np.isfinite(values.max(initial=0)))


def _not_counts(cells: Cells, layer: str) -> DataError:
    choices = [f"--layer {name}" for name in _layers_with_counts(cells) if name != layer]
    remedy = (
        f"For its whole counts, add {' or '.join(choices)}."
        if choices
        else "No other matrix in it holds counts, so use the file as it was before it was normalised. "
        "If these are estimated counts, as from alevin or SoupX, add --assume-counts."
    )
    return DataError(
        f"The values in {layer} of {cells.name} are not raw counts: some are fractional, negative or "
        f"missing, as normalised and logged values are. {remedy}"
    )


def _only_genes(features: pa.Table, sums: Floats) -> tuple[pa.Table, Floats]:
    """Leave out antibodies, guides and peaks. CELLxGENE has biotypes in that column, which all stay."""
    if "feature_type" not in features.column_names:
        return features, sums
    codes, kinds = codes_of(features.column("feature_type"))
    features = features.drop_columns("feature_type")
    is_gene = np.array([bool(GENE_FEATURES.fullmatch(plain_name(kind))) for kind in kinds])
    if not is_gene.any():
        is_gene = np.array([not OTHER_FEATURES.fullmatch(plain_name(kind)) for kind in kinds])
    if is_gene.all() or not is_gene.any():
        return features, sums
    rows = np.flatnonzero(is_gene[codes])
    others = listing(compress(kinds, ~is_gene))
    log.info(f"Left out {len(codes) - len(rows):,} features that are no genes: {others}.")
    return features.take(arrow_of(rows)), sums.take(rows, axis=1)


def _distinct(genes: pa.Table) -> pa.Table:
    ids = genes.column(0).to_pylist()
    distinct = made_unique(ids)
    if renamed := [new for old, new in zip(ids, distinct, strict=True) if old != new]:
        log.info(f"Gene ids that repeat were numbered: {listing(renamed, most=5)}.")
    return genes.set_column(0, "gene", text_of(distinct))
