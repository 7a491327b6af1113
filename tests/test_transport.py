from socket import socket

import pytest

from spapi_inbox.amazon.transport import pooled_transport


def test_a_failed_connection_does_not_quote_its_presigned_url():
    with socket() as reserved:  # bound and not listening, so it refuses connections
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/report?X-Amz-Signature=secret"
        with pytest.raises(OSError, match=r"^NewConnectionError$") as raised:
            pooled_transport()("GET", url, {}, b"")
    assert raised.value.__suppress_context__
