"""`sellers`."""

import typer

app = typer.Typer()
