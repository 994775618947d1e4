"""The `emostudy` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import errno
import sys

import typer

from emostudy.cli import cluster, explore, models, studies
from emostudy.errors import InputError

app = typer.Typer(
    help="Fair, fast method-comparison studies for facial emotion recognition.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (studies.run, studies.plan, studies.status, studies.report, studies.ui):
    app.command()(command)
for command in (models.export, models.predict, explore.data, explore.init, explore.schema):
    app.command()(command)
app.command("list")(explore.list_components)
app.add_typer(cluster.app, name="cluster")


def main() -> None:
    try:
        app(prog_name="emostudy")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print(
            "Error: the disk is full. Finished work is kept: free some space and run again.", file=sys.stderr
        )
        sys.exit(1)
