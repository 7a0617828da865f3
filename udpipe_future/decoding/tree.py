"""The best dependency tree, by Chu-Liu-Edmonds."""

import numpy as np

from udpipe_future.features.arrays import Floats, Ints


def best_tree(scores: Floats, single_root: bool = True) -> Ints:
    """The heads with the highest total of `scores` [words, 1 + words], where candidate 0 is the root.

    -∞ forbids an arc; some tree must remain possible.
    """
    scores = scores.astype(np.float64)
    np.fill_diagonal(scores[:, 1:], -np.inf)
    heads: Ints = scores.argmax(axis=1)
    if _is_tree(heads) and (not single_root or np.count_nonzero(heads == 0) == 1):
        return heads
    if single_root:
        # A second arc from the root then costs more than any choice of the other arcs can gain.
        scores[:, 0] -= 1 + len(scores) * np.ptp(scores[np.isfinite(scores)])
    return _maximum_arborescence(scores)


def _is_tree(heads: Ints) -> bool:
    ancestors = np.concatenate([[0], heads])
    for _ in range(len(heads).bit_length()):  # Each round doubles the distance walked.
        ancestors = ancestors[ancestors]
    return not ancestors.any()


def _maximum_arborescence(scores: Floats) -> Ints:
    """Follow the best incoming arcs, contracting each cycle into a new node. O(n²), without recursion."""
    size = len(scores) + 1
    # For each node, a word or a contracted cycle: its best score from each word, and the word that arc enters.
    incoming = {word: (scores[word - 1], np.full(size, word)) for word in range(1, size)}
    node_of = np.arange(size)
    cycle_of: dict[int, int] = {}
    chosen: dict[int, tuple[int, int]] = {}
    reaches_root, nodes = {0}, size
    for start in range(1, size):
        path: list[int] = []
        node = int(node_of[start])
        while node not in reaches_root:
            row, entered = incoming[node]
            head = int(row.argmax())
            chosen[node] = int(entered[head]), head
            path.append(node)
            node = int(node_of[head])
            if node in path:
                first = path.index(node)
                path, cycle = path[:first], path[first:]
                node, nodes = nodes, nodes + 1
                for member in cycle:
                    cycle_of[member] = node
                    node_of[node_of == member] = node
                rows, words = map(np.array, zip(*map(incoming.pop, cycle), strict=True))
                rows -= rows.max(axis=1, keepdims=True)  # Entering at a member gives up its arc in the cycle.
                best = rows.argmax(axis=0), np.arange(size)
                incoming[node] = np.where(node_of == node, -np.inf, rows[best]), words[best]
        reaches_root.update(path)

    heads = np.zeros(size - 1, np.int64)
    for node in range(nodes - 1, 0, -1):  # From the outside in: a cycle's arc displaces those it enters through.
        if node in chosen:
            word, heads[chosen[node][0] - 1] = chosen[node]
            while word != node:
                del chosen[word]
                word = cycle_of[word]
    return heads
