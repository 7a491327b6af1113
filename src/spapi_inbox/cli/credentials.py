"""`credentials`."""

import typer

app = typer.Typer()
