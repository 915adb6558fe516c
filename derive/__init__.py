"""Step-by-step, numerically checked derivations of backpropagation."""

TYPE_CHECKING = False  # importing `typing` would slow `derive --help`
if TYPE_CHECKING:
    from derive.api import *  # noqa: F403

__all__ = ["DeriveError", "Layer", "Network", "Pages", "equations", "layers", "load", "steps"]  # noqa: F405


def __getattr__(name: str) -> object:
    """The engine is imported when it is first used."""
    if name not in __all__:
        raise AttributeError(f"module 'derive' has no attribute '{name}'")
    import derive.api

    return getattr(derive.api, name)


def __dir__() -> list[str]:
    return __all__
