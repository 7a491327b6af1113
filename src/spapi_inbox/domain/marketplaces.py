"""Amazon's marketplaces and the SP-API region that serves each."""

from dataclasses import dataclass

from spapi_inbox.runtime.errors import BadInput


@dataclass(frozen=True)
class Marketplace:
    id: str
    country: str
    region: str


_IDS = {
    "na": {
        "US": "ATVPDKIKX0DER",
        "CA": "A2EUQ1WTGCTBG2",
        "MX": "A1AM78C64UM0Y8",
        "BR": "A2Q3Y263D00KWC",
    },
    "eu": {
        "UK": "A1F83G8C2ARO7P",
        "IE": "A28R8C7NBKEWEA",
        "DE": "A1PA6795UKMFR9",
        "FR": "A13V1IB3VIYZZH",
        "IT": "APJ6JRA9NG5V4",
        "ES": "A1RKKUPIHCS9HS",
        "NL": "A1805IZSGTT6HS",
        "BE": "AMEN7PMS3EDWL",
        "SE": "A2NODRKZP88ZB9",
        "PL": "A1C3SOZRARQ6R3",
        "TR": "A33AVAJ2PDY3EV",
        "AE": "A2VIGQ35RCS4UG",
        "SA": "A17E79C6D8DWNP",
        "EG": "ARBP9OOSHTCHU",
        "ZA": "AE08WJ6YKNBMC",
        "IN": "A21TJRUUN4KGV",
    },
    "fe": {"JP": "A1VC38T7YXB528", "AU": "A39IBJ37TRP1C6", "SG": "A19VAU5U5O7RUS"},
}

REGIONS = tuple(_IDS)
MARKETPLACES = {
    id_: Marketplace(id_, country, region)
    for region, ids in _IDS.items()
    for country, id_ in ids.items()
}
_BY_COUNTRY = {marketplace.country: marketplace for marketplace in MARKETPLACES.values()}
_BY_NAME = MARKETPLACES | _BY_COUNTRY | {"GB": _BY_COUNTRY["UK"]}


def find_marketplace(name: str) -> Marketplace:
    """Look a marketplace up by its id or its country code."""
    try:
        return _BY_NAME[name.strip().upper()]
    except KeyError:
        known = ", ".join(_BY_COUNTRY)
        raise BadInput(f"Unknown marketplace {name!r}. Use its id or one of {known}.") from None


def country_of(marketplace_id: str) -> str:
    """For display. The empty id stands for all of a lane's marketplaces."""
    marketplace = MARKETPLACES.get(marketplace_id)
    return marketplace.country if marketplace else marketplace_id or "all marketplaces"
