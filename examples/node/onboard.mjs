// Adds a seller over the HTTP API, queries its listings, and follows one change.
// Needs a local stack with `api = true`, and its env file loaded: see docs/http-api.md.
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { AwsClient } from "aws4fetch";
import { OpenAPIClientAxios } from "openapi-client-axios";

const { env } = process;
const seller_id = "A1NODEEXAMPLE";
const listings = 12;

const aws = new AwsClient({
  service: "execute-api",
  region: env.AWS_REGION,
  accessKeyId: env.AWS_ACCESS_KEY_ID,
  secretAccessKey: env.AWS_SECRET_ACCESS_KEY,
  sessionToken: env.AWS_SESSION_TOKEN,
  retries: 3,
});
const api = await new OpenAPIClientAxios({
  definition: JSON.parse(await readFile(new URL("../../docs/openapi.json", import.meta.url))),
  axiosConfigDefaults: {
    baseURL: env.SPAPI_INBOX_API_URL,
    adapter: "fetch",
    env: { fetch: aws.fetch.bind(aws) }, // signs each request
    paramsSerializer: { indexes: null }, // repeats a filter as sku=A&sku=B
  },
}).init();

async function amazon(control, fields) {
  const response = await fetch(`${env.SPAPI_INBOX_LOCAL_AMAZON_URL}/${control}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ seller_id, ...fields }),
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function findListings(filters) {
  const found = [];
  let after;
  do {
    const { data } = await api.listListings({ seller_id, limit: 5, after, ...filters });
    found.push(...data.items);
    after = data.next;
  } while (after);
  return found;
}

// A real follower saves each page's cursor together with its rows.
let cursor;
async function* ourListingChanges() {
  while (true) {
    const { data } = await api.listChanges({ after: cursor });
    cursor = data.cursor;
    yield* data.items.filter((each) => each.kind === "listing" && each.seller_id === seller_id);
    if (!data.more) await sleep(300);
  }
}

// The seller authorises your application. In production, Amazon's redirect brings the code.
const { code } = await amazon("add-seller", { marketplaces: ["US"], listings });
const [seller] = (await api.addSeller(null, { seller_id, code })).data.items;
console.log(`Added ${seller.seller_id} in ${seller.marketplaces}, subscribed: ${seller.subscribed}`);

const imported = new Set();
for await (const change of ourListingChanges()) {
  if (imported.add(change.id).size === listings) break;
}
console.log(`Paged through ${(await findListings()).length} listings`);

const [{ sku }] = await findListings({ search: "000007" });
console.log(`A search for 000007 found ${sku}`);

await amazon("suppress-listing", { sku, reason: "The main image is missing." });
for await (const { id, record } of ourListingChanges()) {
  if (id === sku && record.suppressed) {
    console.log(`${id}: ${record.problem}`);
    break;
  }
}
