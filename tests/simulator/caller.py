"""A bare caller of the simulator, so that its tests don't lean on the real client."""

import json
from urllib.parse import quote, urlencode

from spapi_inbox.runtime.clock import Clock

SELLER = "A1SELLER"
US, CA, DE = "ATVPDKIKX0DER", "A2EUQ1WTGCTBG2", "A1PA6795UKMFR9"
ORIGIN = "http://127.0.0.1"
ITEMS = f"/listings/2021-08-01/items/{SELLER}"


class StillClock(Clock):
    def __init__(self):
        self.time = 1_800_000_000.0

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds


class Caller:
    """Acts for the seller of a refresh token, or for the application when there is none."""

    def __init__(self, amazon, refresh_token=None, prefix="/na"):
        self.amazon, self.refresh_token, self.prefix = amazon, refresh_token, prefix
        self.secret = amazon.client_secret
        self.exchanges = []
        self.log_in()

    def log_in(self):
        form = {"client_id": self.amazon.client_id, "client_secret": self.secret}
        if self.refresh_token:
            form |= {"grant_type": "refresh_token", "refresh_token": self.refresh_token}
        else:
            form |= {"grant_type": "client_credentials"}
            form |= {"scope": "sellingpartnerapi::notifications"}
        response = self.amazon.handle("POST", f"{ORIGIN}/auth/o2/token", {}, urlencode(form))
        if response.status == 200:
            self.headers = {
                "x-amz-access-token": response.json()["access_token"],
                "User-Agent": "test/1",
                "Content-Type": "application/json",
            }
        return response

    def call(self, method, path, body=None, **query):
        url = f"{ORIGIN}{self.prefix}{path}?{urlencode(query, quote_via=quote)}"
        request = method, url, self.headers, body and json.dumps(body)
        response = self.amazon.handle(*request)
        self.exchanges.append((request, response))
        return response

    def get(self, sku, **query):
        return self.call("GET", f"{ITEMS}/{quote(sku, safe='')}", **{"marketplaceIds": US} | query)

    def search(self, **query):
        return self.call("GET", ITEMS, **{"marketplaceIds": US} | query)

    def search_skus(self, *skus, **query):
        return self.search(identifiers=",".join(skus), identifiersType="SKU", **query)

    def walk(self, **query):
        """The SKUs on every page of a search."""
        skus, token = [], {}
        while True:
            page = self.search(pageSize=20, **query, **token).json()
            skus += [item["sku"] for item in page["items"]]
            if "nextToken" not in page.get("pagination", {}):
                return skus
            token = {"pageToken": page["pagination"]["nextToken"]}

    def request_report(self):
        body = {"reportType": "GET_MERCHANT_LISTINGS_ALL_DATA", "marketplaceIds": [US]}
        report_id = self.call("POST", "/reports/2021-06-30/reports", body).json()["reportId"]
        return lambda: self.call("GET", f"/reports/2021-06-30/reports/{report_id}").json()

    def link(self, api, document_id):
        return self.call("GET", f"/{api}/2021-06-30/documents/{document_id}").json()

    def create_destination(self, name, **resource):
        body = {"name": name, "resourceSpecification": resource}
        return self.call("POST", "/notifications/v1/destinations", body)

    def subscribe(self, type_, destination, version="1.0", **directive):
        body = {"payloadVersion": version} | {"destinationId": id_of(destination)}
        body |= {"processingDirective": directive} if directive else {}
        return self.call("POST", f"/notifications/v1/subscriptions/{type_}", body)


def id_of(response, kind="destination"):
    return response.json()["payload"][f"{kind}Id"]


def skus_in(response):
    return {item["sku"] for item in response.json()["items"]}


def refusal(response):
    error = response.json()["errors"][0]
    return response.status, error["code"], error["details"]
