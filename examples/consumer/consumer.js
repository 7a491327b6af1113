// Keeps listings in a JSON file and prints alerts, whatever order events come in and however often.
//
//   node consumer.js QUEUE_URL STATE_FILE [--until-empty]

import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { DeleteMessageBatchCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";

const ALERT_ON = ["stopped_being_buyable", "became_suppressed", "error_raised"];

const [QueueUrl, file, option] = process.argv.slice(2);
const untilEmpty = option === "--until-empty";
const state = existsSync(file)
  ? JSON.parse(readFileSync(file, "utf8"))
  : { listings: {}, floors: {}, alerted: {} };

const key = (...parts) => JSON.stringify(parts);
const isRemoved = (listing) =>
  listing.revision < (state.floors[key(listing.seller_id, listing.marketplace_id)] ?? 0);

function alertOnce(id, alert) {
  if (!state.alerted[id]) console.log(JSON.stringify(alert));
  state.alerted[id] = true;
}

const handlers = {
  "Listing Changed"({ seller_id, marketplace_id, sku, revision, changes, after, rest }) {
    // State: the highest revision wins. `rest` is set if the event's issues were cut short.
    const id = key(seller_id, marketplace_id, sku);
    if (revision > (state.listings[id]?.revision ?? 0) && !isRemoved(after)) {
      state.listings[id] = { ...after, rest };
    }
    // Alerts: once for each revision, even one that comes after a higher one.
    const what = changes.filter((change) => ALERT_ON.includes(change));
    if (what.length) {
      const alert = { seller_id, marketplace_id, sku, revision, what };
      alertOnce(key(seller_id, marketplace_id, sku, revision), alert);
    }
  },

  "Authorization Lost"({ seller_id, region, at, fault }) {
    alertOnce(key(seller_id, region, at, fault), { seller_id, region, at, what: [fault] });
  },

  // The floor keeps a late event from bringing a removed listing back.
  "Seller Removed"({ seller_id, marketplace_ids, next_revision }) {
    for (const scope of marketplace_ids.map((id) => key(seller_id, id))) {
      state.floors[scope] = Math.max(state.floors[scope] ?? 0, next_revision);
    }
    for (const [id, listing] of Object.entries(state.listings)) {
      if (isRemoved(listing)) delete state.listings[id];
    }
  },
};

const sqs = new SQSClient();
for (;;) {
  const request = { QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: untilEmpty ? 1 : 20 };
  const { Messages = [] } = await sqs.send(new ReceiveMessageCommand(request));
  const Entries = [];
  for (const { MessageId, ReceiptHandle, Body } of Messages) {
    try {
      const event = JSON.parse(Body);
      handlers[event["detail-type"]]?.(event.detail);
      Entries.push({ Id: String(Entries.length), ReceiptHandle });
    } catch (error) {
      console.error(`Message ${MessageId} is left for the dead-letter queue: ${error.message}`);
    }
  }
  if (Entries.length) {
    // Save, then delete: a crash in between only brings the events again.
    writeFileSync(`${file}.new`, JSON.stringify(state), { flush: true });
    renameSync(`${file}.new`, file);
    await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
  }
  if (untilEmpty && !Messages.length) break;
}
