"""Adding a seller in one call: get its token, find its marketplaces, subscribe, and import."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf

from spapi_inbox.admin.failures import describe_failure
from spapi_inbox.admin.sellers import oauth_codes, registry
from spapi_inbox.admin.sellers.status import SellerDetail, describe
from spapi_inbox.admin.sellers.token_check import countries
from spapi_inbox.admin.subscriptions.apply import create_missing
from spapi_inbox.admin.subscriptions.live import read_subscriptions
from spapi_inbox.domain.lane import Lane
from spapi_inbox.runtime.errors import BadInput, Conflict, Problem, Unavailable
from spapi_inbox.subscriptions.plan import findings
from spapi_inbox.wiring.services import Services

TOKEN_KEPT = "The code's token is kept: repeat the call with the same code, however old it is."


@dataclass(frozen=True)
class AddedSeller(SellerDetail):
    """What adding a seller did in one SP-API region."""

    subscribed: bool  # Amazon now has every subscription that the settings ask for
    warnings: tuple[str, ...]  # what is left to put right


def onboard(
    services: Services,
    outputs: Mapping[str, str],
    seller_id: str,
    marketplaces: Iterable[str] | None,
    *,
    refresh_token: str | None,
    code: str | None,
    redirect_uri: str | None,
    subscribe: bool,
    within: float | None,
) -> list[AddedSeller]:
    """Every step can be repeated. A failure to subscribe is a warning: sweeps still run."""
    deadline = inf if within is None else services.clock.now() + within
    wanted = registry.parse_request(seller_id, marketplaces)
    code = code and code.strip()
    token = _refresh_token(services, seller_id, refresh_token, code, redirect_uri)
    with _saying_that_the_token_is_kept(code):
        _refuse_while_erasing(services, seller_id)
        code_digest = oauth_codes.digest(code) if code else None
        unread = registry.register(services, seller_id, wanted, token, code_digest)
    lanes = list(unread)
    # Subscribe before the import, so that no change falls between the two.
    try:
        failures = _subscribe(services, outputs, lanes, deadline) if subscribe else {}
    finally:
        registry.start_import(services, lanes)
    if code:
        oauth_codes.PendingTokens(services.store.secrets, seller_id).drop(code)
    return [
        AddedSeller(
            **vars(describe(lane, services.settings, [], services.clock.now())),
            subscribed=subscribe and not failures[lane.id],
            warnings=(*_unread(lane, unread[lane]), *failures.get(lane.id, ())),
        )
        for lane in lanes
    ]


def _refresh_token(
    services: Services,
    seller_id: str,
    refresh_token: str | None,
    code: str | None,
    redirect_uri: str | None,
) -> str:
    if (refresh_token is None) == (code is None):
        raise BadInput("Give either a refresh token or an OAuth code.")
    if code is None and redirect_uri is not None:
        raise BadInput("A redirect URI goes with an OAuth code, not with a refresh token.")
    name = "refresh token" if code is None else "OAuth code"
    if not (secret := (code or refresh_token or "").strip()):
        raise BadInput(f"The {name} is empty.")
    if not secret.isprintable():
        raise BadInput(f"The {name} has characters that Amazon's never have. Copy it again.")
    return oauth_codes.redeem(services, seller_id, code, redirect_uri) if code else secret


@contextmanager
def _saying_that_the_token_is_kept(code: str | None) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        if code:
            problem.args = (f"{str(problem).rstrip('.')}. {TOKEN_KEPT}",)
        raise


def _refuse_while_erasing(services: Services, seller_id: str) -> None:
    """An import on top of half-erased rows would keep listings that nothing reads again."""
    if any(not each.erased for each in services.store.removals.all(seller_id)):
        raise Conflict(
            f"A removal of {seller_id} is unfinished. Wait for it, or finish it: "
            f"see `spapi-inbox sellers list --seller {seller_id}`."
        )


def _subscribe(
    services: Services, outputs: Mapping[str, str], lanes: list[Lane], deadline: float
) -> dict[str, list[str]]:
    """Returns what is still wrong, by lane id."""
    try:
        if "QueueArn" not in outputs:
            raise Unavailable("The stack's output QueueArn is unknown.")
        live = read_subscriptions(services, outputs["QueueArn"], lanes, deadline)
        after = create_missing(services, live)
    except Exception as error:
        if (reason := describe_failure(error)) is None:
            raise
        return {lane.id: [f"It is not subscribed. {reason}"] for lane in lanes}
    return {each.lane.id: list(map(str, findings(each.comparisons))) for each in after}


def _unread(lane: Lane, ids: list[str]) -> Iterator[str]:
    if ids:
        yield (
            f"Neither this token nor the last reads {countries(ids)}. If that is meant, run "
            f"`spapi-inbox sellers remove {lane.seller_id} --marketplaces {countries(ids)}`."
        )
