"""Many token sequences as one, so that a beginning which they share is read once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

ROOT = -1


class PrefixTree:
    """Nodes are numbered as they are added, so each comes after all that it follows."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self._paths: list[list[int]] = []
        self._children: dict[tuple[int, int], int] = {}

    def add(self, tokens: Sequence[int], after: int = ROOT) -> list[int]:
        """The node of each token."""
        nodes = []
        for token in tokens:
            if (after, token) not in self._children:
                self._children[after, token] = len(self.tokens)
                self._paths.append([*(self._paths[after] if after != ROOT else ()), len(self.tokens)])
                self.tokens.append(token)
            after = self._children[after, token]
            nodes.append(after)
        return nodes

    def positions(self, start: int = 0) -> NDArray[np.int64]:
        return np.array([len(path) - 1 for path in self._paths[start:]], np.int64)

    def sees(self, start: int = 0) -> NDArray[np.bool_]:
        """[nodes from `start` on, all nodes]: which may attend to which."""
        sees = np.zeros((len(self.tokens) - start, len(self.tokens)), np.bool_)
        for row, path in enumerate(self._paths[start:]):
            sees[row, path] = True
        return sees
