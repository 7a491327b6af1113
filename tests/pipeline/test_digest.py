"""When two documents say the same."""

from spapi_inbox.listing import View, same_view

VIEW = View(("summaries", "attributes", "issues", "offers"), "en_US")


def item(status=("BUYABLE", "DISCOVERABLE"), codes="ab", bullets="xy", **more):
    return {
        "sku": "SKU",
        "summaries": [{"status": list(status)}],
        "issues": [{"code": code, "categories": list(codes)} for code in codes],
        "attributes": {"bullet_point": [{"value": bullet} for bullet in bullets]},
    } | more


def test_the_order_of_statuses_and_issues_does_not_count_nor_an_empty_dataset():
    assert VIEW.digest(item()) == VIEW.digest(item(("DISCOVERABLE", "BUYABLE"), "ba", offers=[]))


def test_the_order_of_bullet_points_counts_and_so_does_any_value():
    others = [item(), item(bullets="yx"), item(status=["BUYABLE"]), item(codes="a")]
    assert len(set(map(VIEW.digest, others))) == len(others)


def test_a_digest_tells_which_view_it_was_taken_under():
    german = View(VIEW.datasets, "de_DE")
    assert same_view(VIEW.digest(item()), VIEW.digest(item(codes="c")))
    assert not same_view(VIEW.digest(item()), german.digest(item()))
