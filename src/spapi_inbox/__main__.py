"""`python -m spapi_inbox`."""

from spapi_inbox.cli.main import main

main()
