"""The JSON Schema files are those of the models, and hold for what is really published."""

import json

import pytest
from jsonschema import Draft202012Validator

from spapi_inbox.events import Change, ListingChanged
from spapi_inbox.events.schemas import FOLDER, MODELS, schema_path, schema_text

pytestmark = pytest.mark.xdist_group("events")


def validator(model):
    schema = json.loads(schema_path(model).read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_files_are_those_that_the_models_make():
    shipped = {path: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}
    made = {schema_path(model): json.loads(schema_text(model)) for model in MODELS}
    assert shipped == made, "Run: python -m spapi_inbox.events.schemas"


@pytest.mark.parametrize("model", MODELS)
def test_published_events_are_valid(story, model):
    published, check = story.events(model.detail_type), validator(model)
    assert published
    for detail in published:
        check.validate(detail)


def test_the_schema_refuses_a_listing_without_its_issues(story):
    detail = story.events()[0]
    del detail["after"]["issues"]
    assert not validator(ListingChanged).is_valid(detail)


def test_a_change_name_from_a_later_release_breaks_no_consumer(story):
    detail = story.events()[0] | {"changes": ["other", "brand_changed"]}
    validator(ListingChanged).validate(detail)
    known, unknown = ListingChanged.model_validate(detail).changes
    assert known is Change.OTHER
    assert unknown == "brand_changed"
