"""A pass in a few lines, for the end of a crawl and for `status`."""

from collections import Counter

from crawler.frontier.tally import CHANGES, OUTCOMES, Tally

SHOWN_REASONS = 12


def describe(tally: Tally) -> list[str]:
    counts = [f"{tally.outcomes[name]:,} {name}" for name in OUTCOMES if tally.outcomes[name]]
    lines = [f"URLs: {', '.join(counts) or 'none'}"]
    if tally.is_refresh or any(tally.changes[name] for name in ("added", "removed", "lost")):
        lines.append(
            "Changes: {:,} entries added, {:,} removed; {:,} renamed, {:,} lost".format(
                *(tally.changes[name] for name in CHANGES)
            )
        )
    for outcome, reasons in tally.reasons.items():
        # By the filter or the kind of failure, which is what a reason starts with.
        kinds: Counter[str] = Counter()
        for reason, count in reasons:
            kinds[(reason or "no reason given").partition(": ")[0]] += count
        if kinds:
            parts = [f"{count:,} {kind}" for kind, count in kinds.most_common(SHOWN_REASONS)]
            lines.append(f"{outcome.capitalize()}: {'; '.join(parts)}")
    return lines
