"""Finding the dependency tree with the highest score, by the Chu-Liu-Edmonds algorithm.

`decoder.py` calls this with the network's scores of arcs. Heads are numbered as in CoNLL-U, with 0 for the root.
"""

import numpy as np

from udpipe_future.features.arrays import Floats, Ints


def best_trees(scores: Floats, lengths: Ints, single_root: bool = True) -> Ints:
    """Return the heads [words] of the tree with the highest total score in each of some consecutive sentences.

    `scores` is [words, 1 + longest sentence], in float64, and is overwritten. It has a row for each dependent, sentence
    after sentence, and a column for each candidate head. A score of -∞ forbids an arc. The columns past a sentence's
    end must be forbidden, and some tree must remain possible. `lengths` [sentences] counts each sentence's words.
    """
    starts = lengths.cumsum() - lengths
    start_of_word = np.repeat(starts, lengths)
    words = np.arange(len(scores))
    scores[words, words - start_of_word + 1] = -np.inf  # No word is its own head.
    heads: Ints = scores.argmax(axis=1)

    # Most often, each word's best head already gives a tree. We check that for all sentences at once.
    # Here the words of all sentences are numbered from 1, and 0 stands for any root.
    ancestors = np.concatenate([[0], np.where(heads > 0, start_of_word + heads, 0)])
    for _ in range(scores.shape[1].bit_length()):  # Each round doubles the distance that is walked towards the root.
        ancestors = ancestors[ancestors]
    is_invalid = np.add.reduceat(ancestors[1:], starts) > 0  # A word that never reaches the root shows a cycle.
    if single_root:
        is_invalid |= np.add.reduceat(heads == 0, starts) != 1

    for start, length in zip(starts[is_invalid].tolist(), lengths[is_invalid].tolist(), strict=True):
        heads[start : start + length] = _best_tree(scores[start : start + length, : 1 + length], single_root)
    return heads


def _best_tree(scores: Floats, single_root: bool) -> list[int]:
    """Return the heads of one sentence's best tree. `scores` is [words, 1 + words], and is overwritten."""
    # The best of all trees is much quicker to find than the best with one root, and often has one root anyway.
    heads = _maximum_arborescence(scores)
    if single_root and heads.count(0) > 1:
        # With this cost, a second arc from the root loses more than all the other arcs can gain.
        scores[:, 0] -= 1 + len(scores) * np.ptp(scores[np.isfinite(scores)])
        heads = _maximum_arborescence(scores)
    return heads


def _maximum_arborescence(scores: Floats) -> list[int]:
    """Follow the best incoming arcs, contract each cycle into a new node, and finally expand the cycles again.

    A node is a word, numbered from 1, or a contracted cycle. This takes O(n²) time and has no recursion, so sentences
    may be thousands of words long. `scores` is [words, 1 + words], for one sentence, and the result has its heads.
    """
    size = len(scores) + 1
    # For each node, this has what its score would change by if it took each candidate head instead of its chosen one.
    losses = dict(enumerate(scores - scores.max(axis=1, keepdims=True), 1))
    chosen_head = [0, *scores.argmax(axis=1).tolist()]
    words_of = [[word] for word in range(size)]  # The words within each node.
    node_of = list(range(size))  # The outermost node that holds each word.
    # For each contracted cycle, this has its member nodes, and the member that the best arc from each head enters.
    members_of: dict[int, tuple[list[int], Ints]] = {}
    reaches_root = {0}
    for start in range(1, size):
        path: list[int] = []
        node = node_of[start]
        while node not in reaches_root:
            path.append(node)
            node = node_of[chosen_head[node]]
            if node in path:
                cycle = path[path.index(node) :]
                del path[-len(cycle) :]
                node = len(words_of)
                words_of.append([word for member in cycle for word in words_of[member]])
                for word in words_of[node]:
                    node_of[word] = node
                # An arc that enters the cycle at a member displaces that member's arc within the cycle.
                by_member = np.array([losses.pop(member) for member in cycle])
                members_of[node] = cycle, by_member.argmax(axis=0)
                from_outside = by_member.max(axis=0)
                from_outside[words_of[node]] = -np.inf
                chosen_head.append(int(from_outside.argmax()))
                losses[node] = from_outside - from_outside[chosen_head[node]]
        reaches_root.update(path)

    # Cycles are expanded from the outermost inwards. The member that a cycle's chosen arc enters takes that arc's head,
    # which breaks the cycle. The other members keep their heads.
    for node in reversed(members_of):
        cycle, entered = members_of[node]
        chosen_head[cycle[entered[chosen_head[node]]]] = chosen_head[node]
    return chosen_head[1:size]
