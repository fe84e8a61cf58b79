"""Walking along a brain's links, which is how brains are pruned.

These functions allocate nothing, so that `program` can compile them. `Brain` runs them as they are.
"""

from typing import Any

END = -1


def prepend(first: Any, after: Any, chain: int, item: int) -> None:
    """Linked lists in two arrays: each starts at `first[chain]`, and goes on by `after[item]`."""
    after[item], first[chain] = first[chain], item


def mark_reachable(marked: Any, tails: Any, heads: Any, first: Any, after: Any, stack: Any) -> None:
    """Mark each node to which links lead, from tail to head, from a node that is marked already.

    `first` and `stack` are scratch with a place for each node, and `after` with one for each link.
    """
    waiting = 0
    for node in range(len(marked)):
        first[node] = END
        if marked[node]:
            stack[waiting] = node
            waiting += 1
    for link in range(len(tails)):
        prepend(first, after, tails[link], link)
    while waiting:
        waiting -= 1
        link = first[stack[waiting]]
        while link != END:
            if not marked[heads[link]]:
                marked[heads[link]], stack[waiting] = 1, heads[link]
                waiting += 1
            link = after[link]
