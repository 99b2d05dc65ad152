"""How many repositories to ask for in one query."""

LARGEST_BATCH = 50
# Answers in a row after which a batch grows by a tenth. Slowly, since GitHub takes extra
# points for a timeout.
ANSWERS_TO_GROW = 10


class BatchSize:
    """Shrinks at once when a query is too much for GitHub, and grows back slowly."""

    def __init__(self) -> None:
        self.size, self._answers = LARGEST_BATCH, 0

    def answered(self) -> None:
        self._answers += 1
        if self._answers % ANSWERS_TO_GROW == 0:
            self.size = min(self.size + self.size // 10 + 1, LARGEST_BATCH)

    def too_many(self, asked: int, answered: int = 0) -> None:
        """Down to what was answered, but by no more than half: one repository may be to blame."""
        if asked > 1:
            self.size, self._answers = min(self.size, max(answered, asked // 2)), 0
