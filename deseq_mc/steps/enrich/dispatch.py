"""Check that the options, the table and the method of `enrich` fit each other, and run the method."""

from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.history import refuse_chosen_list
from deseq_mc.model.results import Results
from deseq_mc.options import flag_of
from deseq_mc.steps.by_level import at_each_level
from deseq_mc.steps.options.testing import ContrastOptions, EnrichOptions, OraOptions


@at_each_level
def enrich(table: CountTable | Results, options: EnrichOptions) -> Results:
    """Test each gene set in each contrast."""
    _check(options)
    if isinstance(table, Results) and table.is_of_sets:
        raise DataError("This table holds the results of gene sets, and `enrich` needs one of genes.")
    if options.method == "ora":
        if isinstance(table, CountTable) and options.hits is None:
            raise DataError(
                "--method ora needs adjusted results or --hits, and this is a count table. "
                "Leave out --method."
            )
        from deseq_mc.steps.enrich.ora import overrepresented_sets

        results = overrepresented_sets(table, options)
    elif isinstance(table, CountTable):
        refuse_chosen_list(table.history, "the background of a set")
        from deseq_mc.steps.enrich.correlated import correlated_sets

        results = correlated_sets(table, options)
    else:
        raise DataError(
            "`enrich` needs the counts, to see which genes vary together, and this table holds test results. "
            "Give it the table that the test read. If you have only results, add --method ora."
        )
    settings = {
        "method": "either-way" if options.either_way else options.method,
        "min_size": options.min_size,
        "max_size": options.max_size,
        "sets_file": options.sets.file,
    }
    if options.ontology is not None:
        settings |= {"ontology": options.ontology.release, "namespace": list(options.namespace)}
    return results.after("enrich", **settings)


def _check(options: EnrichOptions) -> None:
    if options.sets is None:
        raise UsageError("Give the gene sets with --sets: a GMT, or a table of genes and terms.")
    if options.either_way and options.method == "ora":
        raise UsageError("--method ora already counts hits that go either way. Leave out --either-way.")
    foreign, other = (ContrastOptions, "correlated") if options.method == "ora" else (OraOptions, "ora")
    for name in foreign.taken_from(options).given():
        raise UsageError(f"{flag_of(name)} applies to --method {other}, not {options.method}. Leave it out.")
    limits = [name for name in OraOptions.taken_from(options).given() if name != "hits"]
    if options.hits is not None and limits:
        raise UsageError(f"--hits lists the hits, so leave out {flag_of(limits[0])}.")
