"""What the R package calls: plain arrays and dicts go in, and plain arrays and dicts come out."""

from typing import Any

from phreg.bridge import calls


def call(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Run one function of `calls`, and hand back its value or the message of its error."""
    try:
        return {"value": getattr(calls, name)(**arguments)}
    except (ValueError, TypeError, ImportError) as error:
        return {"error": str(error)}
