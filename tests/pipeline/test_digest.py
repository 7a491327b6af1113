"""When two documents say the same."""

import pytest

from spapi_inbox.domain.record import Record, State
from spapi_inbox.domain.work import WorkKey
from spapi_inbox.kinds.listings.changes import describe_change
from spapi_inbox.kinds.listings.listing import View, differs, same_view
from spapi_inbox.kinds.listings.work import LISTING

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


def offer(audience, *prices, **more):
    schedule = [{"start_at": day, "value_with_tax": price} for day, price in prices]
    return {"audience": audience, "our_price": [{"schedule": schedule}]} | more


def with_attributes(**attributes):
    return item() | {"attributes": attributes}


def test_entries_that_selectors_tell_apart_have_no_order_at_any_depth():
    first = [offer("ALL", (1, 5), (2, 6)), offer("B2B", (1, 4))]
    second = [offer("B2B", (1, 4)), offer("ALL", (2, 6), (1, 5))]
    swapped = [offer("B2B", (1, 5), (2, 6)), offer("ALL", (1, 4))]
    a, b, c = (with_attributes(purchasable_offer=each) for each in (first, second, swapped))
    assert VIEW.digest(a) == VIEW.digest(b) != VIEW.digest(c)
    assert (differs(a, b), differs(a, c)) == (False, True)


def test_bullet_points_keep_their_order_only_within_a_language():
    def digest(*bullets):
        entries = [{"language_tag": tag, "value": value} for tag, value in bullets]
        return VIEW.digest(with_attributes(bullet_point=entries))

    assert digest("e1", "e2", "f1") == digest("f1", "e1", "e2") != digest("e2", "e1", "f1")


@pytest.mark.parametrize(
    ("field", "news"), [("discounted_price", True), ("unheard_of", False)], ids=str
)
def test_a_field_that_comes_or_goes_counts_only_if_a_seller_can_set_it(field, news):
    plain = with_attributes(purchasable_offer=[offer("ALL")])
    added = with_attributes(purchasable_offer=[offer("ALL", **{field: [{"amount": 1}]})])
    assert VIEW.digest(plain) != VIEW.digest(added)
    assert differs(plain, added) == differs(added, plain) == news


def test_a_new_field_at_the_top_of_the_document_is_stored_but_is_no_change():
    assert VIEW.digest(item()) != VIEW.digest(item(origin="new"))
    assert not differs(item(), item(origin="new"))


def test_a_field_inside_an_attribute_is_the_sellers_if_it_alone_explains_a_new_date():
    def document(day, **size):
        shown = {
            "summaries": [{"lastUpdatedDate": f"2027-01-0{day}"}],
            "attributes": {"size": [size]},
        }
        key = WorkKey("A1SELLER/na", LISTING, "ATVPDKIKX0DER", "SKU")
        return Record(key, State.PRESENT, day, VIEW.digest(shown), day, shown)

    old = document(1, height=1)
    assert describe_change(old, document(2, height=1, width=2)).changes == ["attributes_changed"]
    assert describe_change(old, document(1, height=1, width=2)) is None
