"""What the link checker learns about a URL."""

from dataclasses import dataclass, field

from crawler.storage.outcomes import Outcome


@dataclass(slots=True)
class Answer:
    """`outcome` is OK, GONE where there is proof, or FAILED where we can't tell."""

    url: str
    outcome: Outcome
    reason: str = ""
    moved_to: str | None = None
    # Fragments that lead nowhere, and whether a script could not have made up for that.
    missing_anchors: list[str] = field(default_factory=list)
    anchors_are_certain: bool = True
    # A repository's current name and facts.
    repo: str | None = None
    archived: bool = False
    pushed_at: str | None = None
    # When the facts are from; None for now.
    checked_at: float | None = None
