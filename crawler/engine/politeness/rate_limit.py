"""Pauses that a host asked for, and the rate that they teach. Pure: the caller gives the time."""

from dataclasses import dataclass, field
from math import sqrt

FIRST_PAUSE_SECONDS = 5.0
LONGEST_GUESSED_PAUSE = 3600.0
LONGEST_PAUSE = 24 * 3600.0
FORGOTTEN_AFTER = 24 * 3600.0
# How far above a gap that drew a limit we settle.
MARGIN = 1.1
# Responses that show a pause to have worked.
CALM_RESPONSES = 20
GAPS_KEPT = 18


@dataclass(slots=True)
class RateLimit:
    """One host's current pause, and what its refusals have taught."""

    paused_at: float = 0.0
    paused_until: float = 0.0
    reason: str = ""
    strikes: int = 0
    # The gap to keep, and the widest that is known to be too narrow.
    gap: float = 0.0
    refused_gap: float = 0.0
    # Responses since the last pause, and between the two before: about the size of the quota.
    accepted: int = 0
    quota: int = 0
    # The real gaps between the latest requests.
    recent_gaps: list[float] = field(default_factory=list)

    def sent(self, previous: float, now: float) -> None:
        if self.gap and now - self.paused_until > FORGOTTEN_AFTER:
            self.gap = self.refused_gap = 0.0
        if previous > self.paused_at:
            self.recent_gaps = [*self.recent_gaps[1 - GAPS_KEPT :], round(now - previous, 4)]

    def answered(self) -> None:
        self.accepted += 1
        if self.accepted >= CALM_RESPONSES:
            self.strikes = 0
        # A step may have gone too far. Each quota that passes earns a little of it back.
        if self.gap and self.accepted % max(self.quota, 10) == 0:
            self.gap = max(self.gap * 0.93, self.refused_gap * MARGIN)

    def pardon(self) -> None:
        """The refusals so far were of some URLs only, so the next pause starts short again."""
        self.strikes = 0

    def refused(
        self, wait: float | None, reason: str, sent_at: float, now: float, *, learn: bool
    ) -> None:
        """The host refused a request, and named the seconds to `wait` or not."""
        # Requests that were out together met the same limit.
        is_new = sent_at >= self.paused_at
        self.strikes += is_new
        if wait is None:
            wait = min(FIRST_PAUSE_SECONDS * 2 ** min(self.strikes - 1, 20), LONGEST_GUESSED_PAUSE)
        wait = min(max(wait, 1.0), LONGEST_PAUSE)
        if is_new:
            if learn and self.accepted > 1 and self.recent_gaps:
                self._learn(wait)
            self.paused_at, self.accepted, self.recent_gaps = now, 0, []
        self.paused_until, self.reason = max(self.paused_until, now + wait), reason

    def _learn(self, wait: float) -> None:
        # The widest third are left out, as times when we had nothing to ask for.
        busy = sorted(self.recent_gaps)[: max(len(self.recent_gaps) * 2 // 3, 1)]
        drew = max(sum(busy) / len(busy), self.gap, 0.001)
        # The allowed gap lies between the one that drew the limit and the one that we averaged
        # with the pause counted in. A pause can be a punishment, though, so steps are bounded.
        averaged = drew + wait / self.accepted
        furthest = max(0.05, drew * (2 if self.refused_gap else 1.25))
        self.gap = max(min(sqrt(drew * averaged), furthest), drew * MARGIN)
        self.refused_gap, self.quota = drew, self.accepted
