"""cgrdqn inspect: how an input file is read."""

import typer

app = typer.Typer(help="Show how an input file is read.", no_args_is_help=True)
