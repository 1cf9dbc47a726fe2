"""cgrdqn inspect: how an input file is read."""

import typer

from cgrdqn_cli import inspect_counts, inspect_lists, inspect_tracks, inspect_weather

app = typer.Typer(help="Show how an input file is read.", no_args_is_help=True)
app.command()(inspect_counts.counts)
app.command()(inspect_lists.sites)
app.command()(inspect_lists.fleet)
app.command()(inspect_weather.weather)
app.command()(inspect_tracks.tracks)
