"""The reference of the command line, from its click definitions."""

import inspect
import re
from collections.abc import Iterator

import click

from online_lda_workers.cli import cli
from scripts.references.markdown import code, code_block, prose, table

# A default that is not a plain value is described at the end of the option's help.
_DESCRIBED_DEFAULT = re.compile(r"\s*\[default: (.*)\]\s*$", re.DOTALL)
_KEEP_LINES = "\b\n"  # click's mark on a paragraph that must not be rewrapped


def blocks() -> Iterator[str]:
    root = click.Context(cli, info_name="online-lda")
    contexts = list(_subcommands(root))
    yield "# Commands"
    yield from _description(cli)
    yield "Every command takes `-h` or `--help`. `online-lda --version` prints the version."
    yield table(["Command", "Purpose"], map(_summary_row, contexts))
    for context in contexts:
        yield from _section(context)


def _subcommands(parent: click.Context) -> Iterator[click.Context]:
    if isinstance(parent.command, click.Group):
        for name, command in parent.command.commands.items():
            context = click.Context(command, parent, info_name=name)
            yield context
            yield from _subcommands(context)


def _name(context: click.Context) -> str:
    return context.command_path.partition(" ")[2]


def _summary_row(context: click.Context) -> list[str]:
    name = _name(context)
    purpose = context.command.get_short_help_str(limit=999)
    return [f"[{code(name)}](#{name.replace(' ', '-')})", prose(purpose)]


def _section(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f"## {_name(context)}"
    yield code_block(" ".join([context.command_path, *command.collect_usage_pieces(context)]))
    yield from _description(command)
    options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
    if options:
        rows = (_option_row(option, context) for option in options)
        yield table(["Option and variable", "Meaning", "Default"], rows)


def _description(command: click.Command) -> Iterator[str]:
    for text in command.help, command.epilog:
        for paragraph in inspect.cleandoc(text or "").split("\n\n"):
            if paragraph.startswith(_KEEP_LINES):
                yield code_block(paragraph.removeprefix(_KEEP_LINES))
            else:
                yield prose(paragraph)


def _option_row(option: click.Option, context: click.Context) -> list[str]:
    extra = option.get_help_extra(context)
    meaning = option.help or ""
    default = code(extra["default"]) if "default" in extra else extra.get("required", "")
    if described := _DESCRIBED_DEFAULT.search(meaning):
        meaning = meaning[: described.start()]
        default = prose(described[1]) if " " in described[1] else code(described[1])

    names = ", ".join(map(code, [*option.opts, *option.secondary_opts]))
    notes = [prose(meaning)]
    if isinstance(option.type, click.Choice):
        notes.append(f"One of {', '.join(code(str(choice)) for choice in option.type.choices)}.")
    elif not option.is_flag:
        names += " " + prose(option.make_metavar(context).removesuffix(" RANGE"))
    if "range" in extra:
        notes.append(f"Range: {code(extra['range'])}.")
    if option.envvar:
        names += f"<br>{code(str(option.envvar))}"
    return [names, " ".join(filter(None, notes)), default]
