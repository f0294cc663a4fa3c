"""Walks expression graphs of any depth, in time that grows with the graph and not with its tree."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def post_order(
    roots: Sequence[Item],
    operands: Callable[[Item], Sequence[Item]],
    key: Callable[[Item], int] = id,
) -> Iterator[Item]:
    """All that `roots` reach, operands first. Of the items with one `key`, only one is given."""
    seen = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        item, is_ready = stack.pop()
        if is_ready:
            yield item
        elif key(item) not in seen:
            seen.add(key(item))
            stack.append((item, True))
            stack += [(operand, False) for operand in reversed(operands(item))]
