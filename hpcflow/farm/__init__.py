"""Tasks over MPI ranks or local cores, and the ledger of what they gave. Knows no physics."""
