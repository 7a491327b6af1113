"""`sync --follow`, as a process, between the real stack and a real PostgreSQL."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from spapi_inbox.local.emulator import child_variables
from spapi_inbox.local.observer import wait_for
from spapi_inbox.local.simulator import Issue
from tests.e2e import tap
from tests.e2e.deployed import OPERATOR
from tests.sync.postgres import MISSING, PASSWORD, postgres, programs
from tests.sync.tables import Tables, comparable

pytestmark = [pytest.mark.xdist_group("e2e"), pytest.mark.skipif(not programs(), reason=MISSING)]
SELLER = "A1SYNC"


@contextmanager
def following(stack, url):
    variables = child_variables(stack.variables | tap.variables(stack.folder, OPERATOR))
    command = [sys.executable, "-m", "spapi_inbox", "sync", url, "--follow"]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_tables_equal_the_export_through_an_import_a_kill_a_restart_and_a_removal(stack):
    def synced():
        with tables.connect() as connection:  # Its lock keeps a page from landing between reads.
            connection.execute("BEGIN; LOCK spapi_sync, spapi_listings IN SHARE MODE")
            return {key: row for key, row in tables.listings().items() if key[0] == SELLER}

    def equals_the_export():
        lines = stack.cli("listings", "export", "--seller", SELLER).splitlines()
        return synced() == comparable(map(json.loads, lines))

    def rename(title):
        listing = stack.amazon.edit(SELLER, "US", "SKU-000001", title=title, issues=[Issue()])
        stack.send([stack.amazon.notification(listing)])

    def titles():
        return {row["title"] for row in synced().values()}

    token = stack.amazon.add_seller(SELLER, ["US"])
    stack.amazon.seed_catalogue(SELLER, "US", 25, issues=[Issue(message='It\'s "größer"')])
    stack.amazon.set_quota(SELLER, 100, 100, operations=["getSubscriptions", "createSubscription"])
    with postgres() as server:
        tables = Tables(server.new_schema())
        with following(stack, tables.url) as sync:
            assert "written" in sync.stderr.readline()
            stack.inbox.add_seller(SELLER, ["US"], token)
            wait_for("the import", lambda: len(synced()) == 25, every=0.5)
            assert equals_the_export()

            # A page's issues are written after its listings, so this lock stops it half way.
            with tables.connect() as user:
                user.execute("BEGIN; LOCK spapi_listing_issues")
                rename("After the kill")
                waiting = (
                    "SELECT pid FROM pg_stat_activity "
                    "WHERE wait_event_type = 'Lock' AND query LIKE 'INSERT%'"
                )
                wait_for("sync to be half way", lambda: tables.sql(waiting))
                sync.send_signal(signal.SIGKILL)
                sync.wait()
            assert "After the kill" not in titles()

        with following(stack, tables.url) as sync:
            wait_for("the page that was lost", lambda: "After the kill" in titles(), every=0.5)
            assert equals_the_export()

            server.control("restart", "--mode=immediate")
            rename("After the restart")
            wait_for("a reconnection", lambda: "After the restart" in titles(), every=0.5)
            assert equals_the_export()

            assert stack.inbox.remove_seller(SELLER) == []
            wait_for("the removal", lambda: not synced(), every=0.5)
            assert SELLER not in tables.column("SELECT seller_id FROM spapi_sellers")

            sync.terminate()
            said = sync.stderr.read()
            assert sync.wait() == 0
            assert "Trying again" in said
            assert said.endswith("Stopped.\n")
            assert PASSWORD not in said
