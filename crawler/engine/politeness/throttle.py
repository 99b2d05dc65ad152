"""How much to slow down for a host that shows strain or sets a limit. Callers give the time."""

from dataclasses import dataclass, field
from math import sqrt

# Added to both sides of the ratio, so that a few milliseconds of noise mean nothing.
NOISE_SECONDS = 0.05
SLOW_RATIO = 1.5
MAX_SLOWDOWN = 8.0
MAX_BACKOFF = 64.0
# This many slow, or healthy, responses in a row are a trend.
TREND = 5
WARM_UP_SAMPLES = 10
BASELINE_DOUBLING_SECONDS = 30 * 60
# What is multiplied where DOWNLOAD_DELAY is 0.
LEAST_UNIT_SECONDS = 0.02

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
class Throttle:
    """One host's usual response time, and how far it is from that now."""

    baseline: float = 0.0
    samples: int = 0
    latency: float = 0.0
    observed_at: float = 0.0
    # Follows the latest response times, up and down.
    slowdown: float = 1.0
    # Multiplied by trouble, and eased only after a run of healthy responses.
    backoff: float = 1.0
    backed_off_at: float = 0.0
    # Healthy responses in a row, or minus the slow ones.
    streak: int = 0

    def delay(self, floor: float) -> float:
        unit = max(floor, min(self.baseline, 1.0), LEAST_UNIT_SECONDS)
        return floor + unit * (self.slowdown * self.backoff - 1)

    def answered(self, latency: float, now: float) -> None:
        """Note a page. `latency` is the time to its headers, so that its size does not count."""
        previous = self.latency if self.samples else latency
        if not self.samples:
            self.baseline = latency
        # One slow page says nothing of the host; one quick page shows that it can be quick.
        ratio = self._ratio(min(latency, previous))
        slow = ratio > SLOW_RATIO
        self.slowdown += ((min(ratio, MAX_SLOWDOWN) if slow else 1.0) - self.slowdown) / 2
        if slow:
            self.streak = min(self.streak, 0) - 1
            if self.streak == -TREND:
                self.backoff = min(self.backoff * 1.5, MAX_BACKOFF)
        else:
            self.streak = max(self.streak, 0) + 1
            if self.streak >= TREND:
                self.backoff = max(self.backoff / 2, 1.0)
        self._move_baseline(latency, previous, now)
        self.latency = latency
        self.observed_at = now

    def failed(self, sent_at: float, now: float) -> None:
        """Double the backoff, for a timeout, a broken connection or a 5xx."""
        self.streak = 0
        # Requests that were out together met the same trouble.
        if sent_at >= self.backed_off_at:
            self.backoff = min(self.backoff * 2, MAX_BACKOFF)
            self.backed_off_at = now

    def start_afresh(self) -> None:
        """Forget passing trouble, and keep what is normal for the host."""
        self.slowdown = self.backoff = 1.0
        self.streak = 0

    def _ratio(self, latency: float) -> float:
        return (latency + NOISE_SECONDS) / (self.baseline + NOISE_SECONDS)

    def _move_baseline(self, latency: float, previous: float, now: float) -> None:
        if self.samples < WARM_UP_SAMPLES and self._ratio(latency) <= SLOW_RATIO:
            self.samples += 1
            self.baseline += (latency - self.baseline) / self.samples
        elif self._ratio(max(latency, previous)) < 1 / 2:
            # We first met the host in a bad hour.
            self.baseline = (self.baseline + latency) / 2
        else:
            # A running median that moves by the clock, so a slow host stays "slow" for long.
            elapsed = min(max(now - self.observed_at, 0) / BASELINE_DOUBLING_SECONDS, 10)
            step = (self.baseline + NOISE_SECONDS) * (2**elapsed - 1)
            self.baseline += max(-step, min(step, latency - self.baseline))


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
        # Cut the gap by 7% after each run of successes, since it may have been widened too far.
        if self.gap and self.accepted % max(self.quota, 10) == 0:
            self.gap = max(self.gap * 0.93, self.refused_gap * MARGIN)

    def reset_backoff(self) -> None:
        """Start the next pause short again, since the refusals were of some URLs only."""
        self.strikes = 0

    def refused(
        self, wait: float | None, reason: str, sent_at: float, now: float, *, learn: bool
    ) -> None:
        """Pause for the `wait` that a refusal names, or else for a guessed time."""
        # Requests that were out together met the same limit.
        is_new = sent_at >= self.paused_at
        self.strikes += is_new
        if wait is None:
            wait = min(FIRST_PAUSE_SECONDS * 2 ** min(self.strikes - 1, 20), LONGEST_GUESSED_PAUSE)
        wait = min(max(wait, 1.0), LONGEST_PAUSE)
        if is_new:
            if learn and self.accepted > 1 and self.recent_gaps:
                self._learn(wait)
            self.paused_at = now
            self.accepted = 0
            self.recent_gaps = []
        self.paused_until = max(self.paused_until, now + wait)
        self.reason = reason

    def _learn(self, wait: float) -> None:
        """Widen the gap, to somewhat more than the one that was refused."""
        # The widest third are left out, as times when we had nothing to ask for.
        busy = sorted(self.recent_gaps)[: max(len(self.recent_gaps) * 2 // 3, 1)]
        refused = max(sum(busy) / len(busy), self.gap, 0.001)
        # The allowed gap lies between the one that drew the limit and the one that we averaged
        # with the pause counted in. A pause can be a punishment, though, so steps are bounded.
        averaged = refused + wait / self.accepted
        furthest = max(0.05, refused * (2 if self.refused_gap else 1.25))
        self.gap = max(min(sqrt(refused * averaged), furthest), refused * MARGIN)
        self.refused_gap = refused
        self.quota = self.accepted
