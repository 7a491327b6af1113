import pytest

from tests.world.validation import InvalidRequest

VALID = {"Bucket": "bucket", "Key": "key", "Body": b"body"}


@pytest.mark.parametrize("mistake", [{"Key": ""}, {"Key": 1}, {"Body": None}, {"Bdy": b"body"}])
def test_an_invalid_request_fails_even_after_a_valid_one(world, mistake):
    s3 = world.services.aws("s3")
    s3.put_object(**VALID)
    with pytest.raises(InvalidRequest, match=next(iter(mistake))):
        s3.put_object(**VALID | mistake)


def test_a_paginated_request_is_validated(world):
    with pytest.raises(InvalidRequest, match="Bucket"):
        world.services.aws("s3").get_paginator("list_objects_v2").paginate(Prefix="")
