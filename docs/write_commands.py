"""Print the command reference. `make docs` stores it as commands.md."""

import inspect

import click

from deseq_mc.cli.handler import general_options
from deseq_mc.cli.main import COMMANDS, main
from deseq_mc.cli.options import experiment_options, output_options, reading_options

SHARED = {
    "General options": general_options,
    "Experiment options": experiment_options,
    "Reading options": reading_options,
    "Output options": output_options,
}


def option_rows(command):
    """Unlike the text of --help, these do not depend on how a version of Click lays it out."""
    rows = []
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            choices = "|".join(getattr(option.type, "choices", ()))
            value = "" if option.is_flag else option.metavar or choices or option.type.name.upper()
            usage = f"{', '.join(option.opts + option.secondary_opts)} {value}".strip()
            rows.append(f"- `{usage}`: {option.help or ''}")
    return rows


def listed(rows):
    return [*rows, ""] if rows else []


def reference():
    shared = {title: option_rows(click.command()(options(lambda: None))) for title, options in SHARED.items()}
    lines = ["# Command reference", "", "Generated from the commands by `make docs`.", ""]
    first_in = {}  # An option that several commands have is described once.
    for name in sorted(COMMANDS, key=lambda name: name == "run"):
        command = main.get_command(click.Context(main), name)
        rows = option_rows(command)
        groups = [title for title in shared if set(shared[title]) <= set(rows)]
        arguments = [p.metavar or p.name.upper() for p in command.params if isinstance(p, click.Argument)]
        text = "\n".join(line for line in inspect.cleandoc(command.help).splitlines() if line.strip() != "\b")
        lines += [f"## {name}", "", "```text", " ".join(["deseq-mc", name, "[OPTIONS]", *arguments]), ""]
        lines += [text.strip(), "```", ""]
        rows = [row for row in rows if not any(row in shared[title] for title in groups)]
        lines += listed([row for row in rows if first_in.setdefault(row, name) == name])
        links = [f"[{title.lower()}](#{title.lower().replace(' ', '-')})" for title in groups]
        for other in dict.fromkeys(first_in[row] for row in rows if first_in[row] != name):
            flags = (row.split("`")[1].split()[0].strip(",") for row in rows if first_in[row] == other)
            links.append(f"{' '.join(f'`{flag}`' for flag in flags)} as in [{other}](#{other})")
        lines += [f"Also: {'; '.join(links)}.", ""]
    for title, rows in shared.items():
        lines += [f"## {title}", "", *listed(rows)]
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
