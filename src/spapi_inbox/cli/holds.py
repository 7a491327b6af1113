"""`holds`."""

import typer

app = typer.Typer()
