"""The two charts of a pass: its progress, and the pace that the server allowed."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from crawler.catalog.samples import Sample
from crawler.text.times import spoken_duration
from crawler.web.report.chart import Band, Chart, Series, chart

MOST_BANDS = 200
MOST_REASONS = 3


def progress_chart(samples: Sequence[Sample], is_finished: bool) -> Chart | None:
    if len(samples) < 2:
        return None
    start, last = samples[0].at, samples[-1]
    series = [
        Series("done", [(each.at - start, each.done) for each in samples]),
        Series("queued", [(each.at - start, each.queued) for each in samples]),
    ]
    state = "Finished" if is_finished else f"{last.done:,} done and {last.queued:,} queued"
    summary = f"{state} after {spoken_duration(last.at - start)}."
    return chart(series, span=last.at - start, caption=summary)


def pace_chart(samples: Sequence[Sample]) -> Chart | None:
    if len(samples) < 2:
        return None
    start = samples[0].at
    latency = [(each.at - start, each.latency) for each in samples if each.latency is not None]
    delay = [(each.at - start, each.delay) for each in samples if each.delay is not None]
    series = [Series("response time", latency), Series("delay", delay)]
    pauses = _pauses(samples)
    longest = sorted(pauses, key=lambda band: band.start - band.end)[:MOST_BANDS]
    hosts = Counter(each.host for each in samples if each.host)
    busiest = "".join(f"Busiest host: {host}. " for host, _ in hosts.most_common(1))
    caption = busiest + _told(pauses)
    return chart(series, span=samples[-1].at - start, caption=caption, bands=longest, unit="s")


def _pauses(samples: Sequence[Sample]) -> list[Band]:
    """A pause lasts until the first sample without it."""
    start = samples[0].at
    runs = [(pause, next(run).at - start) for pause, run in groupby(samples, lambda s: s.pause)]
    ends = [at for _, at in runs[1:]] + [samples[-1].at - start]
    return [Band(pause, at, end) for (pause, at), end in zip(runs, ends, strict=True) if pause]


def _told(pauses: Sequence[Band]) -> str:
    if not pauses:
        return "No pauses."
    total = spoken_duration(sum(band.end - band.start for band in pauses))
    reasons = Counter(band.label for band in pauses).most_common(MOST_REASONS)
    return f"Paused for {total}: {'; '.join(reason for reason, _ in reasons)}."
