"""Login with Amazon: the application, its sellers and their tokens."""

import random
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from spapi_inbox.domain.marketplaces import MARKETPLACES
from spapi_inbox.local.simulator.wire import Call, Response, answer, denied
from spapi_inbox.runtime.clock import HOUR, MINUTE

_NOTIFICATIONS_SCOPE = "sellingpartnerapi::notifications"
_SCOPES = (_NOTIFICATIONS_SCOPE, "sellingpartnerapi::client_credential:rotation")
_CODE_LIFETIME = 5 * MINUTE
_AUTHORISED_APART = "fe"  # A token opens only those of JP, AU and SG that it was granted for.

# Currency, language and domain of each country's store.
STORES = {
    country: tuple(facts)
    for country, *facts in map(
        str.split,
        [
            *("US USD en_US com", "CA CAD en_CA ca", "MX MXN es_MX com.mx", "BR BRL pt_BR com.br"),
            *("UK GBP en_GB co.uk", "IE EUR en_IE ie", "DE EUR de_DE de", "FR EUR fr_FR fr"),
            *("IT EUR it_IT it", "ES EUR es_ES es", "NL EUR nl_NL nl", "BE EUR fr_BE com.be"),
            *("SE SEK sv_SE se", "PL PLN pl_PL pl", "TR TRY tr_TR com.tr", "AE AED en_AE ae"),
            *("SA SAR ar_AE sa", "EG EGP ar_AE eg", "ZA ZAR en_ZA co.za", "IN INR en_IN in"),
            *("JP JPY ja_JP co.jp", "AU AUD en_AU com.au", "SG SGD en_SG sg"),
        ],
    )
}


@dataclass
class Seller:
    id: str
    marketplace_ids: list[str] = field(default_factory=list)
    revoked: bool = False
    has_listing_role: bool = True


@dataclass(frozen=True)
class _Grant:
    seller: Seller
    marketplace_ids: tuple[str, ...]

    @property
    def regions(self) -> list[str]:
        return list(dict.fromkeys(MARKETPLACES[id_].region for id_ in self.marketplace_ids))

    def opens(self, marketplace_id: str) -> bool:
        region = MARKETPLACES[marketplace_id].region
        return region != _AUTHORISED_APART or marketplace_id in self.marketplace_ids


@dataclass(frozen=True)
class _Code:
    refresh_token: str
    redirect_uri: str | None
    expires_at: float


@dataclass(frozen=True)
class _AccessToken:
    grant: _Grant | None
    scope: str
    secret: str
    expires_at: float


class Accounts:
    def __init__(self, chance: random.Random, client_id: str, client_secret: str) -> None:
        self.client_id = client_id
        self.secrets = [client_secret]  # Every secret that is accepted, the newest last.
        self.expired_secrets: set[str] = set()
        self.accept_any_client = False
        self.refusals: dict[str, str] = {}  # An OAuth error to answer with, by grant type.
        self.token_lifetime = HOUR
        self.sellers: dict[str, Seller] = {}
        self.access_tokens: dict[str, _AccessToken] = {}
        self._grants: dict[str, _Grant] = {}
        self._codes: dict[str, _Code] = {}
        self._chance = chance

    def add(self, seller_id: str, marketplace_ids: list[str], refresh_token: str | None) -> str:
        seller = self.sellers.setdefault(seller_id, Seller(seller_id))
        seller.marketplace_ids = list(dict.fromkeys(seller.marketplace_ids + marketplace_ids))
        refresh_token = refresh_token or f"Atzr|{self._chance.getrandbits(160):040x}"
        self._grants[refresh_token] = _Grant(seller, tuple(marketplace_ids))
        return refresh_token

    def issue_code(self, refresh_token: str, now: float, redirect_uri: str | None = None) -> str:
        """The `spapi_oauth_code` that gives this token: once, and for five minutes."""
        code = f"AN{self._chance.getrandbits(72):018x}"
        self._codes[code] = _Code(refresh_token, redirect_uri, now + _CODE_LIFETIME)
        return code

    def expire_tokens(self) -> None:
        for text, token in self.access_tokens.items():
            self.access_tokens[text] = _AccessToken(token.grant, token.scope, token.secret, 0)

    def identify(self, call: Call) -> None:
        """Name the seller of a token request, so that faults and counters can tell."""
        grant = self._grants.get(_form(call).get("refresh_token", ""))
        call.seller_id = grant.seller.id if grant else ""

    def token(self, call: Call) -> Response:
        form = _form(call)
        secret, scope = form.get("client_secret", ""), form.get("scope", "")
        known = form.get("client_id") == self.client_id and secret in self.secrets
        if not known and not self.accept_any_client:
            return _refuse(401, "invalid_client", "Client authentication failed")
        if code := self.refusals.get(form.get("grant_type", "")):
            return _refuse(400, code, "The request is refused")
        reply: dict[str, object] = {"token_type": "bearer", "expires_in": self.token_lifetime}
        grant = None
        if form.get("grant_type") == "authorization_code":
            issued = self._codes.get(form.get("code", ""))
            if issued is None or call.now >= issued.expires_at:
                return _refuse(400, "invalid_grant", "Invalid grant parameter: code")
            if issued.redirect_uri not in (None, form.get("redirect_uri")):
                return _refuse(400, "invalid_grant", "Invalid grant parameter: redirect_uri")
            del self._codes[form["code"]]
            grant = self._grants[issued.refresh_token]
            reply["refresh_token"] = issued.refresh_token
        elif form.get("grant_type") == "refresh_token":
            grant = self._grants.get(form.get("refresh_token", ""))
            if grant is None or grant.seller.revoked:
                return _refuse(400, "invalid_grant", "Invalid grant parameter: refresh_token")
            reply["refresh_token"] = form["refresh_token"]
        elif form.get("grant_type") != "client_credentials":
            return _refuse(400, "unsupported_grant_type", "The grant type is not supported")
        elif scope not in _SCOPES:
            return _refuse(400, "invalid_scope", "Invalid parameter: scope")
        text = f"{'Atza' if grant else 'Atc'}|{self._chance.getrandbits(160):040x}"
        expires_at = call.now + self.token_lifetime
        self.access_tokens[text] = _AccessToken(grant, scope, secret, expires_at)
        return answer(reply | {"access_token": text})

    def authorize(self, call: Call, access_token: str, *, grantless: bool) -> None:
        """Refuse the call, or fill in the seller, region and marketplaces that its token opens."""
        token = self.access_tokens.get(access_token)
        if not access_token:
            raise denied("Access token is missing in the request header.")
        if token and token.grant:
            call.seller_id = token.grant.seller.id
        if token is None or (token.grant and token.grant.seller.revoked):
            raise denied("The access token you provided is revoked, malformed or invalid.")
        if call.now >= token.expires_at:
            raise denied("The access token you provided has expired.")
        if token.secret in self.expired_secrets:
            raise denied("The LWA secret token you provided has expired.")
        if grantless:
            if token.grant or token.scope != _NOTIFICATIONS_SCOPE:
                raise denied()
            return
        if token.grant is None:
            raise denied()
        seller, regions = token.grant.seller, token.grant.regions
        named = [MARKETPLACES[m] for m in call.values("marketplaceIds") if m in MARKETPLACES]
        if call.region is None:
            call.region = named[0].region if named else regions[0]
        if call.region not in regions or call.path.get("sellerId", seller.id) != seller.id:
            raise denied()
        if any(m.id in seller.marketplace_ids and not token.grant.opens(m.id) for m in named):
            raise denied()
        needs_role = "sellerId" in call.path or call.path.get("type", "").startswith("LISTINGS_")
        if needs_role and not seller.has_listing_role:
            raise denied()
        call.marketplace_ids = [
            id_
            for id_ in seller.marketplace_ids
            if MARKETPLACES[id_].region == call.region and token.grant.opens(id_)
        ]

    def participations(self, call: Call) -> Response:
        payload = []
        for marketplace_id in call.marketplace_ids:
            country = MARKETPLACES[marketplace_id].country
            currency, language, domain = STORES[country]
            marketplace = {
                "id": marketplace_id,
                "name": f"Amazon.{domain}",
                "countryCode": "GB" if country == "UK" else country,
                "defaultCurrencyCode": currency,
                "defaultLanguageCode": language,
                "domainName": f"www.amazon.{domain}",
            }
            payload.append(
                {
                    "marketplace": marketplace,
                    "participation": {"isParticipating": True, "hasSuspendedListings": False},
                    "storeName": f"Store {call.seller_id}",
                }
            )
        return answer({"payload": payload})


def _form(call: Call) -> dict[str, str]:
    return dict(parse_qsl(call.body.decode(errors="replace")))


def _refuse(status: int, code: str, description: str) -> Response:
    return answer({"error": code, "error_description": description}, status)
