"""Login with Amazon: access tokens, cached in memory only."""

import threading
from collections.abc import Callable
from urllib.parse import urlencode

from spapi_inbox.amazon.errors import CallFailed, LaneFault, Outage
from spapi_inbox.amazon.transport import Response, Transport, send
from spapi_inbox.domain.lane import Fault
from spapi_inbox.runtime.clock import HOUR, Clock
from spapi_inbox.runtime.errors import BadInput
from spapi_inbox.store.secrets import Credentials

RENEW_AFTER = 0.9  # of a token's life
GRANTLESS = {"grant_type": "client_credentials", "scope": "sellingpartnerapi::notifications"}
FORM = {"content-type": "application/x-www-form-urlencoded"}
# OAuth's refusals, by what each says of the application.
APPLICATION_REFUSALS = {
    "invalid_client": "the application's client id or secret",
    "invalid_scope": "the application access to notifications",
    "unauthorized_client": "the application's credentials",
    "unsupported_grant_type": "the application's credentials",
    "invalid_grant": "the application's credentials",
    "invalid_request": "the application's credentials",
}
# These are about the refresh token or the OAuth code instead, if one was sent.
TOKEN_REFUSALS = ("invalid_grant", "unauthorized_client", "invalid_request")


class ApplicationRefused(LaneFault):
    """Login with Amazon refuses the application itself. `code` is OAuth's name for why."""

    def __init__(self, code: str) -> None:
        super().__init__(
            Fault.APPLICATION,
            f"Amazon refuses {APPLICATION_REFUSALS[code]} ({code}). Copy the LWA credentials of "
            "an SP-API application and run `spapi-inbox credentials set`.",
        )
        self.code = code


class Login:
    """A seller's access token or, with no `refresh_token`, the application's own.

    The secrets are read again for each new token, so rotating them needs no deploy.
    """

    def __init__(
        self,
        transport: Transport,
        url: str,
        clock: Clock,
        credentials: Callable[[], Credentials | None],
        refresh_token: Callable[[], str | None] | None = None,
    ) -> None:
        self._transport = transport
        self._url = url
        self._clock = clock
        self._credentials = credentials
        self._refresh_token = refresh_token
        self._lock = threading.RLock()
        self._token = ""
        self._renew_at = 0.0

    def token(self) -> str:
        with self._lock:
            now = self._clock.now()
            if now >= self._renew_at:
                self._token, life = self._request()
                self._renew_at = now + life * RENEW_AFTER
            return self._token

    def forget(self, token: str) -> None:
        """Amazon refused this token. Threads that shared it cause one renewal between them."""
        with self._lock:
            if token == self._token:
                self._renew_at = 0

    def exchange(self, oauth_code: str, redirect_uri: str | None) -> str:
        """The refresh token for a code from the website authorisation. This uses the code up."""
        grant = {"grant_type": "authorization_code", "code": oauth_code}
        response = self._post(grant | ({"redirect_uri": redirect_uri} if redirect_uri else {}))
        match response.json():
            case {"refresh_token": str(token)} if response.status == 200 and token:
                return token
            case {"error": code} if code in TOKEN_REFUSALS:
                raise BadInput(
                    f"Amazon refuses this OAuth code ({code}). A code works once, for five "
                    "minutes, and with the redirect URI that it was sent to."
                )
        raise _failure(response)

    def _request(self) -> tuple[str, float]:
        response = self._post(None)
        match response.json():
            case {"access_token": str(token), **rest} if response.status == 200:
                life = rest.get("expires_in")
                return token, life if isinstance(life, int | float) else HOUR
            case {"error": code} if self._refresh_token and code in TOKEN_REFUSALS:
                raise LaneFault(
                    Fault.TOKEN,
                    f"Amazon refuses the seller's refresh token ({code}). "
                    "Get a new one and run `spapi-inbox sellers add`.",
                )
        raise _failure(response)

    def _post(self, grant: dict[str, str] | None) -> Response:
        """Ask with this grant, or else with the login's own."""
        credentials = self._credentials()
        if credentials is None:
            raise LaneFault(
                Fault.APPLICATION,
                "The application's credentials are not set. Run `spapi-inbox credentials set`.",
            )
        form = {"client_id": credentials.client_id, "client_secret": credentials.client_secret}
        body = urlencode(form | (grant or self._grant())).encode()
        try:
            return send(self._transport, "Login with Amazon", "POST", self._url, FORM, body)
        except CallFailed as failure:
            raise Outage(f"{failure}.") from None

    def _grant(self) -> dict[str, str]:
        if self._refresh_token is None:
            return GRANTLESS
        if token := self._refresh_token():
            return {"grant_type": "refresh_token", "refresh_token": token}
        raise LaneFault(
            Fault.TOKEN, "The seller has no refresh token. Run `spapi-inbox sellers add`."
        )


def _failure(response: Response) -> LaneFault:
    """Nothing of the reply is quoted: it may echo what we sent."""
    match response.json():
        case {"error": str(code)} if code in APPLICATION_REFUSALS:
            return ApplicationRefused(code)
    return Outage(f"Login with Amazon gave no token (HTTP {response.status}).")
