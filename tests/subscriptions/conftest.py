import pytest

from tests.subscriptions.account import Account


@pytest.fixture
def account(tmp_path, monkeypatch):
    """One registered seller, not yet subscribed, and no settings file."""
    monkeypatch.chdir(tmp_path)
    account = Account()
    account.add_seller(sweeps=False)
    return account
