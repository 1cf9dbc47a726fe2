"""cgrdqn inspect: how an input file is read."""

import typer

from cgrdqn_cli.inspect import counts, lists, tracks, weather, zones

app = typer.Typer(help="Show how an input file is read.", no_args_is_help=True)
app.command()(counts.counts)
app.command()(lists.sites)
app.command()(lists.fleet)
app.command()(weather.weather)
app.command()(tracks.tracks)
app.command()(zones.zones)
