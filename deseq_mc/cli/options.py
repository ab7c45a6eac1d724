"""Click's options, made from the steps' definitions, and the options that only commands have."""

import functools
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field
from typing import Any, TypeVar, get_args

import click

from deseq_mc.errors import UsageError
from deseq_mc.io.options import ReadingOptions, read_option_file
from deseq_mc.options import Option, Options, flag_of, help_of
from deseq_mc.steps.options.experiment import ExperimentOptions

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]
StepOptions = TypeVar("StepOptions", bound=Options)

# By their metavars, the parameters that name a file to read or to write.
INPUTS, OUTPUT = ("FILE", "[FILE]", "FILE...", "[FILE]..."), "PATH"


def stacked(*decorators: Decorator) -> Decorator:
    """Combine several Click options into one decorator, which shows them in the order given."""
    return lambda callback: functools.reduce(lambda inner, outer: outer(inner), decorators[::-1], callback)


def options_of(definition: type[Options]) -> Decorator:
    """Make the decorator that gives a command all the options of a step."""
    return stacked(*(_click_option(*each) for each in definition.definitions()))


def parsed(definition: type[StepOptions], given: Mapping[str, Any] | None = None) -> StepOptions:
    """Return a step's options as the current command got them, with any files read."""
    values, given = {}, given or click.get_current_context().params
    for each, details in definition.definitions():
        value = given.get(each.name)
        if value is None or value == ():
            continue
        if details.reader:
            value = read_option_file(details.reader, value)
        values[each.name] = details.from_text(value) if details.from_text else value
    return definition(**values)


def _click_option(each: Field[Any], details: Option) -> Decorator:
    types, flags = {each.type, *get_args(each.type)}, details.flags or (flag_of(each.name),)
    if bool in types:
        flag = flags[0] if each.default is False else f"{flags[0]}/--no-{flags[0][2:]}"
        return click.option(flag, each.name, is_flag=True, default=each.default, help=details.help)
    if details.values > 1:
        types |= {inner for kind in types for inner in get_args(kind)}
    number = None if details.from_text else next((kind for kind in (int, float) if kind in types), None)
    return click.option(
        *flags,
        each.name,
        type=click.Choice(list(details.choices)) if details.choices else number or str,
        metavar=details.metavar,
        nargs=details.values,
        multiple=details.repeatable,
        help=help_of(each, details),
    )


def _refuse_terminal(context: click.Context, parameter: click.Parameter, sources: Any) -> Any:
    """Show the usage rather than wait for a table to be typed."""
    sources = sources or ("-",)
    reads_input = "-" in ([sources] if isinstance(sources, str) else sources)
    if reads_input and not context.resilient_parsing and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("No input. Name a file, or pipe a table in.", context)
    return sources


input_argument = click.argument("source", metavar="[FILE]", default="-", callback=_refuse_terminal)
sources_argument = click.argument("sources", metavar="[FILE]...", nargs=-1, callback=_refuse_terminal)
output_option = click.option(
    "-o", "--output", metavar=OUTPUT, default="-", help="Write here, not to standard output."
)
output_options = stacked(
    output_option,
    click.option(
        "--format",
        "file_format",
        type=click.Choice(["tsv", "csv", "parquet"]),
        help="Output format. [default: by the extension of -o, or tsv]",
    ),
)
experiment_options = stacked(
    click.option("-s", "--samples", metavar="FILE", help="Sample sheet. Only its samples are analysed."),
    options_of(ExperimentOptions),
)
reading_options = options_of(ReadingOptions)
table_input = stacked(input_argument, experiment_options, reading_options)
tables_input = stacked(sources_argument, experiment_options, reading_options)
contrast_option = click.option(
    "--contrast",
    "chosen_names",
    metavar="NAME",
    multiple=True,
    help="Only this contrast, as the results name it. Repeatable.",
)
title_option = click.option("--title", metavar="TEXT", help="The heading of the report.")


def refuse_inapplicable(subject: str, options: Mapping[str, Any], applicable: Iterable[str]) -> None:
    """Refuse any given option that `subject` has no use for."""
    flags = {each.name: each.opts[0] for each in click.get_current_context().command.params}
    for name, value in options.items():
        if name not in applicable and value is not None and value is not False and value != ():
            raise UsageError(f"{flags[name]} does not apply to {subject}. Leave it out.")
