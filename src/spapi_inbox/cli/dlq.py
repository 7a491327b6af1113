"""`dlq`."""

import typer

app = typer.Typer()
