import pytest
from OpenSSL import SSL
from scrapy.exceptions import DownloadFailedError, IgnoreRequest
from service_identity import VerificationError
from twisted.internet.error import ConnectionLost
from twisted.python.failure import Failure
from twisted.web.client import ResponseNeverReceived

from crawler.engine.failures import Cause, Skipped, classify


@pytest.mark.parametrize(
    ("inner", "cause"),
    [
        (SSL.Error([("SSL routines", "", "certificate verify failed")]), Cause.UNTRUSTED),
        (VerificationError([]), Cause.UNTRUSTED),
        (SSL.Error([("SSL routines", "", "wrong version number")]), Cause.TLS_ERROR),
        (ConnectionLost("/docs/SSL/CertificateError"), Cause.BROKEN),
    ],
)
def test_a_failed_download_is_told_by_the_error_within_it(inner, cause):
    error = DownloadFailedError(str(inner))
    error.__cause__ = ResponseNeverReceived([Failure(inner)])
    assert classify(error).cause is cause


def test_a_message_decides_nothing():
    assert isinstance(classify(IgnoreRequest("not wanted: /docs/DOWNLOAD_MAXSIZE")), Skipped)
