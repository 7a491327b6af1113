"""Rows come out of the stream as they went into the table."""

import base64

from spapi_inbox.store.change import Change
from spapi_inbox.store.stream import rows


def change(**image):
    return Change({"dynamodb": {"NewImage": image}})


def test_numbers_and_binary_bodies_survive_the_stream():
    body = bytes(range(256))
    old, new = rows(
        change(
            revision={"N": str(2**70 + 1)},
            at={"N": "1800000017.079"},
            body={"B": base64.b64encode(body).decode()},
        )
    )
    assert (old, new) == ({}, {"revision": 2**70 + 1, "at": 1800000017.079, "body": body})
    assert (type(new["revision"]), type(new["at"])) == (int, float)


def test_a_damaged_record_still_names_its_seller():
    damaged = change(pk={"S": "listing#A1/na#0"}, sk={"S": "x"}, body={"B": "a"})
    assert (damaged.seller_id, damaged.key) == ("A1", ("listing#A1/na#0", "x"))
