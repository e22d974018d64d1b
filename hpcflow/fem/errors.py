"""The two ways in which a solve ends with no answer."""


class BreakdownError(Exception):
    """An iteration or a factorisation failed."""


class UndecidedError(Exception):
    """The numerics held, but the flow did not settle on a stable state."""
