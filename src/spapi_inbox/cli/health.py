"""`health`."""

import typer

app = typer.Typer()
