"""`invoke`."""

import typer

app = typer.Typer()
