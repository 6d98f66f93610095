class Stack:
    """Holds items, and gives them back last in, first out."""

    def push(self, item):
        """Put `item` on top."""
        raise NotImplementedError

    def pop(self):
        """Remove the top item and return it. Raise IndexError if there is none."""
        raise NotImplementedError

    def __len__(self):
        """Return how many items there are."""
        raise NotImplementedError
