"""`listings`."""

import typer

app = typer.Typer()
