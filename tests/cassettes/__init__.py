"""Betamax cassettes, replayed through Scrapy. Betamax hooks `requests`, so this handler uses it."""

from pathlib import Path

import requests
from betamax import Betamax
from scrapy.http import Headers
from scrapy.responsetypes import responsetypes

FOLDER = Path(__file__).parent
HANDLERS = '{"http": "tests.cassettes.CassetteHandler", "https": "tests.cassettes.CassetteHandler"}'
KEPT_HEADERS = {"content-encoding", "content-type", "location", "retry-after"}


def _drop_other_headers(interaction, cassette):
    """Cookies and tokens stay out of the file."""
    for side in ("request", "response"):
        headers = interaction.data[side]["headers"]
        for name in [name for name in headers if name.lower() not in KEPT_HEADERS]:
            del headers[name]


class CassetteHandler:
    lazy = True

    def __init__(self, path, mode, url):
        self._session = requests.Session()
        self._session.trust_env = False
        with Betamax.configure() as config:
            config.before_record(callback=_drop_other_headers)
        self._recorder = Betamax(self._session, cassette_library_dir=str(path.parent))
        self._recorder.use_cassette(
            path.stem,
            record=mode,
            preserve_exact_body_bytes=True,
            allow_playback_repeats=True,
            placeholders=[{"placeholder": "<GITHUB_URL>", "replace": url}],
        )
        self._recorder.start()

    @classmethod
    def from_crawler(cls, crawler):
        settings = crawler.settings
        mode = settings.get("CASSETTE_MODE", "none")
        return cls(Path(settings["CASSETTE"]), mode, settings["GITHUB_URL"])

    async def download_request(self, request):
        answer = self._session.request(
            request.method,
            request.url,
            headers=request.headers.to_unicode_dict(),
            allow_redirects=False,
            timeout=60,
        )
        request.meta["download_latency"] = answer.elapsed.total_seconds()
        headers = Headers(dict(answer.headers))
        headers.pop("Content-Encoding", None)  # requests has inflated the body.
        kind = responsetypes.from_args(headers=headers, url=request.url, body=answer.content)
        return kind(request.url, status=answer.status_code, headers=headers, body=answer.content)

    async def close(self):
        self._recorder.stop()
