"""The training loop that all networks share, and the storage of their weights."""
