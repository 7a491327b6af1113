"""One deployment for all of these tests. Each test brings its own seller."""

from contextlib import ExitStack

import pytest

from spapi_inbox.local.emulator import emulator
from spapi_inbox.local.sandbox import TOKEN_PATH, delivering
from spapi_inbox.local.simulator import Simulator, serve
from spapi_inbox.local.toolkit import write_project
from tests.e2e.deployed import Deployed, Terminal, code_blocks
from tests.e2e.permissions import denied

SELLER = "A1GUIDE"


@pytest.fixture(scope="package")
def deployed(tmp_path_factory):
    """An empty emulator, after the commands of docs/deploying.md, with the HTTP API turned on.

    Its schedules are then stopped.
    """
    folder, amazon = tmp_path_factory.mktemp("project"), Simulator()
    given = {
        "CLIENT_ID": amazon.client_id,
        "CLIENT_SECRET": amazon.client_secret,
        "SELLER_ID": SELLER,
        "REFRESH_TOKEN": amazon.add_seller(SELLER, ["US"]),
    }
    amazon.seed_catalogue(SELLER, "US", 3)
    # At Amazon's one call a second, each `subscriptions` command would wait several.
    amazon.set_quota(SELLER, 100, 100, operations=["getSubscriptions", "createSubscription"])
    with emulator(folder) as aws, serve(amazon) as url, ExitStack() as afterwards:
        urls = {"amazon_endpoint": url + "/{region}", "token_url": url + TOKEN_PATH}
        write_project(folder, {"target": "host", **urls})
        given |= {f"SPAPI_INBOX_{name.upper()}": value for name, value in urls.items()}
        terminal = Terminal(folder, aws | given)
        script = "".join(code_blocks("deploying.md", "From nothing to a stored listing", "sh"))
        for line in script.splitlines():
            if line.startswith("cdk deploy"):
                settings = folder / "spapi-inbox.toml"
                settings.write_text(f"api = true\n{settings.read_text()}")
            terminal.run(line)
            if line.startswith("cdk deploy"):
                stack = Deployed(aws | {"SPAPI_INBOX_STACK": "spapi-inbox"}, amazon, terminal)
                afterwards.enter_context(delivering(amazon, stack.variables))
        stack.stop_schedule()
        yield stack


@pytest.fixture
def stack(deployed):
    """A test fails if a function or a command makes a call that its policy does not allow."""
    yield deployed
    deployed.amazon.after_answer = None
    deployed.amazon.clear_faults()
    for caller, needs in deployed.needs().items():
        assert not denied(needs, deployed.grants(caller)), f"AWS would deny this to {caller}"
