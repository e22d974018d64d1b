"""One file a strategy, named as in a study. Each has a `create` with the arguments of `make_strategy`."""

from pkgutil import iter_modules


def strategy_names() -> list[str]:
    """The strategies, found without importing them."""
    return sorted(module.name for module in iter_modules(__path__))
