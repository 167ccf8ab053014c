"""A persistent list for the state of a fold. Appending to a tuple would copy it, and make the fold quadratic."""

type LinkedList[A] = tuple[LinkedList[A], A] | None
"""`None` is the empty list, and `(items, item)` is `items` followed by `item`."""


def to_list[A](items: LinkedList[A]) -> list[A]:
    """Return the items in the order in which they were appended.

    >>> to_list(((None, "a"), "b"))
    ['a', 'b']
    """
    reversed_items = []
    while items is not None:
        items, item = items
        reversed_items.append(item)
    return reversed_items[::-1]
