import socket
from urllib.error import URLError
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from spapi_inbox.console import serving
from tests.triage.samples import sent

BUTTON = "/reprocess?id=n1"


@pytest.fixture
def notified(world):
    world.add_seller(sweeps=False)
    world.deliver(sent("n1"))


@pytest.mark.parametrize(
    ("prefix", "headers"),
    [
        ("", {}),
        ("/secre", {}),
        ("/secrets", {}),
        ("/sécret", {}),
        ("/secret", {"Host": "other.example"}),
        ("/secret", {"Host": "127.0.0.1.other.example"}),
        ("/secret", {"Origin": "http://other.example"}),
        ("/secret", {"Origin": "http://localhost:8080"}),
        ("/secret", {"Origin": "null"}),
    ],
)
def test_without_the_secret_our_host_and_our_origin_nothing_is_read_or_done(
    world, client, notified, prefix, headers
):
    calls = world.aws.calls.total()
    assert client.get(f"{prefix}/", headers=headers).status_code == 403
    assert client.post(prefix + BUTTON, headers=headers).status_code == 403
    assert world.aws.calls.total() == calls


def test_a_button_acts_only_on_a_post(world, client, notified):
    assert client.get(f"/secret{BUTTON}").status_code == 405
    assert world.work("SKU-1").generation == 1
    assert (
        client.post(f"/secret{BUTTON}", headers={"Origin": "http://localhost"}).status_code == 303
    )
    assert world.work("SKU-1").generation == 2


@pytest.mark.parametrize("path", ["/", "/secret/", "/secret/nowhere", "/secret/static/icon.svg"])
def test_every_answer_forbids_scripts_frames_and_caching(client, path):
    headers = client.get(path).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "script-src" not in policy
    assert (headers["Cache-Control"], headers.get("Set-Cookie")) == ("no-store", None)


def test_each_run_has_its_own_secret_logs_nothing_and_ends_with_its_block(world, capfd, caplog):
    with serving(world.services) as url, serving(world.services) as other:
        assert urlsplit(url).hostname == "127.0.0.1"
        assert urlsplit(url).path != urlsplit(other).path
        with urlopen(url) as response:
            assert b"unconfigured" in response.read()
    assert (capfd.readouterr().err, caplog.text) == ("", "")
    with pytest.raises(URLError, match="refused"):
        urlopen(url)


def test_the_command_prints_its_address_and_ends_cleanly_when_interrupted(world, cli):
    def interrupt():
        raise KeyboardInterrupt

    world.clock.spawn(interrupt, after=1)
    result = cli("console")
    assert (result.exit_code, result.stdout.startswith("http://127.0.0.1:")) == (0, True)


def test_a_port_in_use_is_one_clear_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("console", "--port", str(taken.getsockname()[1]))
    assert result.exit_code == 1
    assert result.stderr.endswith("Address already in use. Choose another --port.\n")
