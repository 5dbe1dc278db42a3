"""A progress bar that appears only when the wait is noticeable."""

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], total: int, label: str, show: bool) -> Iterable[Item]:
    """Pass items through, drawing a bar on standard error after two seconds."""
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, disable=not show, delay=2, mininterval=0.5)
