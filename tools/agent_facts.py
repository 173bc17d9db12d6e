"""What an agent's class declares about itself, for the API reference and its tests."""

from typing import Any


def default_settings(kind: Any) -> dict[str, Any]:
    """Empty for a class that has no hyperparameters."""
    settings_class = getattr(kind, "_SETTINGS", None)
    return vars(settings_class()) if settings_class else {}


def equation_names(kind: Any) -> list[str]:
    return [equation.__name__ for equation in kind._EQUATIONS]


def tuned_environments(kind: Any) -> list[str]:
    return list(kind._TUNED) if hasattr(kind, "tuned") else []
