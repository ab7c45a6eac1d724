"""`enrich --method ora`: count each set's hits, against the tested genes."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.columns import arrow_of, codes_of, places_in
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.model.genes import find_genes, gene_labels
from deseq_mc.model.hits import ContrastResults
from deseq_mc.model.results import MEAN_PREFIX, Results, TestRecord
from deseq_mc.stats.samples.ordination import high_groups
from deseq_mc.stats.sets.overlap import in_order, upper_tail
from deseq_mc.steps.enrich.matching import matched_sets
from deseq_mc.steps.enrich.sets import GeneSets, TestedSets, gene_spellings, majority_directions, set_rows
from deseq_mc.steps.export import require_all_genes
from deseq_mc.steps.options.testing import EnrichOptions
from deseq_mc.steps.present.contrasts import hit_rule, require_columns, split_by_contrast

log = logging.getLogger(__name__)

MOST_PATTERNS, FEWEST_HITS = 10, 10  # of a pattern


class HitList(NamedTuple):
    """One list of hits and its background, over the distinct genes of the table."""

    hypothesis: Hypothesis
    tested: Flags
    hits: Integers  # the best first
    signs: Floats  # 0 where a gene has no direction


def overrepresented_sets(table: CountTable | Results, options: EnrichOptions) -> Results:
    """Test whether each set holds more of each contrast's hits than chance would give it."""
    genes = table.genes if isinstance(table, CountTable) else _distinct_genes(table)
    all_sets = matched_sets(genes, options)
    spellings = gene_spellings(genes)
    if isinstance(table, Results):
        lists = list(_hit_lists(table, genes, options))
    else:
        lists = [_given_list("hits", genes, table.expressed(), options.hits or ())]
    log.warning(
        "ora takes genes for independent, which they are not, so its p-values are too small. "
        "With counts and replicates, the default method is safer."
    )
    parts = []
    for each in lists:
        sets, name = all_sets.among(each.tested, options), each.hypothesis.name
        log.info(f"{name}: {len(each.hits):,} hits among {np.count_nonzero(each.tested):,} tested genes.")
        parts.append(
            set_rows(sets, spellings.filter(arrow_of(each.tested)), name, "ora", _tested(sets, each))
        )
    records = {each.hypothesis.name: TestRecord(each.hypothesis, {"method": "ora"}) for each in lists}
    return Results(pa.concat_tables(parts), table.history, records)


def _tested(sets: GeneSets, hit_list: HitList) -> TestedSets:
    places, signs = np.cumsum(hit_list.tested) - 1, hit_list.signs[hit_list.tested]
    hits, genes = len(hit_list.hits), len(signs)
    carriers = in_order(sets.members, places[hit_list.hits])
    found = np.diff(carriers.indptr)
    with np.errstate(divide="ignore", invalid="ignore"):
        effects = np.log2(found / (sets.sizes * (hits / genes)))
    pvalues = upper_tail(found, sets.sizes, hits, genes)
    return TestedSets(majority_directions(carriers, signs), effects, found, pvalues, carriers)


def _distinct_genes(results: Results) -> pa.Table:
    first_rows = np.unique(codes_of(results.column("gene"))[0], return_index=True)[1]
    return results.take(first_rows).table


def _hit_lists(results: Results, genes: pa.Table, options: EnrichOptions) -> Iterator[HitList]:
    for contrast in split_by_contrast({"hits": results}, hit_rule(options)):
        require_columns([contrast], "padj")
        require_all_genes(contrast, "The background of ora")
        places = places_in(contrast.results.column("gene"), genes.column("gene"))
        tested = np.bincount(places[contrast.tested], minlength=genes.num_rows) > 0
        if options.hits is not None:
            yield _given_list(contrast.name, genes, tested, options.hits)
            continue
        signs = np.zeros(genes.num_rows)
        signs[places[contrast.up]], signs[places[contrast.down]] = 1, -1
        for hypothesis, rows in _questions(contrast, options.direction):
            hits = np.array(list(dict.fromkeys(places[rows].tolist())), dtype=int)
            yield HitList(hypothesis, tested, hits, signs * contrast.is_directed)


def _questions(contrast: ContrastResults, direction: str | None) -> Iterator[tuple[Hypothesis, Integers]]:
    """The rows of all hits. Those of several conditions are also parted by the ones that they are high in."""
    if direction and not contrast.is_directed:
        raise UsageError(f"The hits of '{contrast.name}' have no direction. Leave out --direction.")
    hits = {"up": contrast.up, "down": contrast.down, None: contrast.hits}[direction]
    rows = contrast.ranked(hits & ~contrast.is_ambient)
    yield replace(contrast.hypothesis, name=contrast.name), rows
    if len(contrast.levels) < 2 or not len(rows):
        return
    means = np.array([contrast.numbers(MEAN_PREFIX + level)[rows] for level in contrast.levels])
    high = high_groups(np.log2(means + 1), np.arange(len(means)))
    patterns, codes, counts = np.unique(high, axis=0, return_inverse=True, return_counts=True)
    for code in np.argsort(-counts, kind="stable")[:MOST_PATTERNS]:
        levels = ", ".join(np.array(contrast.levels)[patterns[code]])
        if levels and counts[code] >= FEWEST_HITS:
            name, meaning = f"{contrast.name}: high in {levels}", f"the hits that are high in {levels}"
            yield replace(contrast.hypothesis, name=name, meaning=meaning), rows[codes.ravel() == code]


def _given_list(name: str, genes: pa.Table, tested: Flags, names: Sequence[str]) -> HitList:
    found = find_genes(genes, names)
    if not found.rows.any():
        raise DataError(f"--hits: {found.complaint}. Use the same kind of ids in both.")
    if found.unknown:
        log.warning(f"--hits: {found.complaint}.")
    if len(untested := found.ordered[~tested[found.ordered]]):
        log.warning(
            f"--hits: left out {listing(gene_labels(genes, untested), most=5)}, which were not tested."
        )
    hits = found.ordered[tested[found.ordered]]
    return HitList(Hypothesis(name, Kind.JOINT, "the listed genes"), tested, hits, np.zeros(genes.num_rows))
