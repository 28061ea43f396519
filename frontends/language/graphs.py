"""The two searches that graphs of predicates need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


def reachable(seeds: Iterable[_Node], graph: Mapping[_Node, Iterable[_Node]]) -> set[_Node]:
    """The seeds, and every node that the graph leads to from them."""
    found = set(seeds)
    pending = list(found)
    while pending:
        new = set(graph.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def spread_from(seeds: Iterable[_Node], edges: Iterable[tuple[_Node, _Node]]) -> set[_Node]:
    """Like `reachable`, for a graph that is given by its edges. They are not read if there is no seed."""
    found, graph = set(seeds), defaultdict(list)
    for source, target in edges if found else ():
        graph[source].append(target)
    return reachable(found, graph)


def components(graph: Mapping[_Node, Collection[_Node]]) -> Iterator[list[_Node]]:
    """The strongly connected components (Tarjan), each after those that it points to. Only keys are nodes."""
    lowest: dict[_Node, int] = {}
    waiting: list[_Node] = []
    done = len(graph)
    for root in graph:
        if root in lowest:
            continue
        lowest[root] = 0
        waiting.append(root)
        path = [(root, 0, iter(graph[root]))]
        while path:
            node, depth, successors = path[-1]
            for successor in successors:
                if successor in lowest:
                    lowest[node] = min(lowest[node], lowest[successor])
                elif successor in graph:
                    lowest[successor] = len(waiting)
                    path.append((successor, len(waiting), iter(graph[successor])))
                    waiting.append(successor)
                    break
            else:
                path.pop()
                if lowest[node] == depth:
                    component, waiting[depth:] = waiting[depth:], []
                    lowest.update(dict.fromkeys(component, done))
                    yield component
                else:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])
