"""Finding the dependency tree with the highest score, by the Chu-Liu-Edmonds algorithm."""

import numpy as np

from udpipe_future.features.arrays import Floats, Ints


def best_tree(scores: Floats, single_root: bool = True) -> Ints:
    """Return the heads [words] of the tree with the highest total of `scores` [words, 1 + words].

    Candidate 0 is the root. A score of -∞ forbids an arc, but some tree must remain possible.
    """
    scores = scores.astype(np.float64)
    np.fill_diagonal(scores[:, 1:], -np.inf)
    heads: Ints = scores.argmax(axis=1)
    # Most often, each word's best head already gives a tree.
    if _is_tree(heads) and (not single_root or np.count_nonzero(heads == 0) == 1):
        return heads
    if single_root:
        # A second arc from the root then costs more than any choice of the other arcs can gain.
        scores[:, 0] -= 1 + len(scores) * np.ptp(scores[np.isfinite(scores)])
    return _maximum_arborescence(scores)


def _is_tree(heads: Ints) -> bool:
    """Tell whether every word reaches the root by following heads."""
    ancestors = np.concatenate([[0], heads])
    for _ in range(len(heads).bit_length()):  # Each round doubles the distance walked.
        ancestors = ancestors[ancestors]
    return not ancestors.any()


def _maximum_arborescence(scores: Floats) -> Ints:
    """Follow the best incoming arcs, contract each cycle into a new node, and finally expand the cycles again.

    It takes O(n²) time, and has no recursion, so sentences may be thousands of words long.
    """
    size = len(scores) + 1
    # A node is a word or a contracted cycle. For each candidate head, it has the best score of an arc from that
    # head, and the word of its own that this arc enters.
    incoming = {word: (scores[word - 1], np.full(size, word)) for word in range(1, size)}
    node_of = np.arange(size)  # The outermost node that holds each word.
    cycle_of: dict[int, int] = {}  # The node into which a node was contracted.
    chosen: dict[int, tuple[int, int]] = {}  # Each node's best arc, as its dependent and its head.
    reaches_root = {0}
    nodes = size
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
                node = nodes
                nodes += 1
                for member in cycle:
                    cycle_of[member] = node
                    node_of[node_of == member] = node
                rows, words = map(np.array, zip(*map(incoming.pop, cycle), strict=True))
                rows -= rows.max(axis=1, keepdims=True)  # Entering at a member gives up its arc in the cycle.
                best = rows.argmax(axis=0), np.arange(size)
                incoming[node] = np.where(node_of == node, -np.inf, rows[best]), words[best]
        reaches_root.update(path)

    heads = np.zeros(size - 1, np.int64)
    # We go from the outermost cycle inwards. A cycle's arc replaces the arcs of all the nodes that it enters.
    for node in range(nodes - 1, 0, -1):
        if node in chosen:
            inner, head = chosen[node]
            heads[inner - 1] = head
            while inner != node:
                del chosen[inner]
                inner = cycle_of[inner]
    return heads
