"""`python -m hpcflow` is the `hpcflow` command."""

from hpcflow.cli import main

main()
