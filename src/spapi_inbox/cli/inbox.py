"""`inbox`."""

import typer

app = typer.Typer()
