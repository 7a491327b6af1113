import pytest

from spapi_inbox import Inbox
from tests.doctor.patient import Patient
from tests.subscriptions.account import Account


@pytest.fixture
def subscriptions_and_account():
    account = Account()
    account.add_seller()
    return Inbox(account.services, account.outputs).subscriptions, account


def test_a_plan_changes_nothing_until_it_is_reconciled(subscriptions_and_account):
    subscriptions, account = subscriptions_and_account
    plan = subscriptions.plan()
    assert {(each.state, each.action) for each in plan.subscriptions} == {("missing", "create")}
    assert account.live() == []

    result = subscriptions.reconcile(plan)
    assert (result.changes_made, result.unresolved) == (plan.changes, [])
    live = {each.type for each in account.live()}
    assert {each.type for each in subscriptions.status() if each.state == "ok"} == live


def test_the_doctor_gives_a_record_for_each_hop():
    patient = Patient()
    checks = Inbox(patient.services, patient.outputs).doctor(probe_seconds=None)
    by_hop = {check.hop: check for check in checks}
    assert by_hop["credentials"].status == "ok"
    assert "ingest" not in by_hop
