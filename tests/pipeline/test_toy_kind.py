"""A second kind of record takes one short file and one registration."""

import json
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest

from spapi_inbox import Inbox
from spapi_inbox.amazon.transport import Response
from spapi_inbox.domain.quota import Operation, Quota
from spapi_inbox.domain.record import RecordType, RecordWork, State
from spapi_inbox.domain.sweeps import next_sweep_at
from spapi_inbox.domain.work import Cause, Mark, Work, WorkKey, WorkType
from spapi_inbox.events import Event, Flat
from spapi_inbox.events.model import record_fields
from spapi_inbox.kinds.registry import KINDS
from spapi_inbox.reconcile.kind import Completion, Kind
from spapi_inbox.reconcile.worker import MAX_TASKS
from spapi_inbox.runtime.clock import HOUR, MINUTE
from tests.world import SELLER, World

GET_TOYS = Operation("getToys", rate=1, burst=5)
QUOTA = Quota("toys", GET_TOYS, batch_size=10)
TOY = RecordType("toy", RecordWork, QUOTA)
TOY_SWEEP = WorkType("toy-sweep", Work, QUOTA)


class FlatToy(Flat):
    plural = "toys"
    key_fields = ("marketplace_id", "name")
    name: str
    colour: str


class ToyChanged(Event):
    detail_type = "Toy Changed"
    name: str
    colour: str


def colours(context, names=()):
    return context.client.call(GET_TOYS, "GET", "/toys", {"names": ",".join(names)})


def marks(notification, lanes, work, now):
    if notification.type != "TOY_CHANGE":
        return []
    name = notification.document["payload"]["name"]
    keys = [WorkKey(lane.id, TOY, id, name) for lane in lanes for id in lane.marketplace_ids]
    return [Mark(key, Cause.NOTIFICATION) for key in keys]


def read(context, quota, tickets):
    found = colours(context, [ticket.key.name for ticket in tickets])

    def save(ticket):
        colour = found[ticket.key.name]
        outcome = replace(ticket.read(context.now()), state=State.PRESENT, digest=colour)
        write = context.store.records.put(outcome, {"colour": colour}, announce=True)
        return Completion(ticket, outcome, writes=(write,) if colour != ticket.digest else ())

    return list(map(save, tickets))


def sweep(context, ticket):
    keys = [ticket.key._replace(type=TOY, name=name) for name in colours(context)]
    outcome = ticket.read(context.now()).again(next_sweep_at(context.lane.id, HOUR, context.now()))
    return Completion(ticket, outcome, marks=tuple(Mark(key, Cause.SWEEP) for key in keys))


TOYS = Kind(
    record=TOY,
    role="Toy",
    marks=marks,
    read=read,
    probe=lambda context, marketplace_id: colours(context),
    flat=FlatToy,
    flatten=lambda toy: FlatToy(**record_fields(toy), name=toy.key.name, **toy.item),
    describe=lambda old, new: ToyChanged(name=new.key.name, colour=new.item["colour"]),
    sweeps=(TOY_SWEEP,),
    tasks={TOY_SWEEP: sweep},
)


@pytest.fixture
def world():
    """Amazon shows `world.toys`, with the status `world.toy_status`."""
    world = World(kinds=(*KINDS, TOYS))
    world.toys, world.toy_status, listings_api = {"ball": "red"}, 200, world.amazon.handle

    def handle(method, url, headers, body):
        if not urlsplit(url).path.endswith("/toys"):
            return listings_api(method, url, headers, body)
        names = parse_qs(urlsplit(url).query).get("names", [",".join(world.toys)])[0].split(",")
        return Response(
            world.toy_status, {}, json.dumps({n: world.toys[n] for n in names}).encode()
        )

    world.amazon.handle = handle
    world.add_seller()
    world.run(MINUTE)
    return world


def notify(world, name):
    message = world.amazon.message("TOY_CHANGE", {"sellerId": SELLER, "name": name}, SELLER)
    assert world.deliver(message) == []


def published(world):
    return [(event["name"], event["colour"]) for event in world.events("Toy Changed")]


def test_a_toy_is_imported_notified_swept_published_and_erased(world):
    world.toys["ball"] = "blue"
    notify(world, "ball")
    world.run(2)
    assert world.document("ball", kind=TOY).item == {"colour": "blue"}

    world.toys["kite"] = "green"
    world.run(2 * HOUR)
    assert published(world) == [("ball", "red"), ("ball", "blue"), ("kite", "green")]
    history = world.services.store.history.of(world.key("ball", kind=TOY), world.clock.now())
    assert [change["colour"] for change in history] == ["blue", "red"]

    assert Inbox(world.services).remove_seller(SELLER) == []
    assert [key for key in world.aws.dynamodb.rows if "toy" in str(key)] == []


@pytest.mark.parametrize("status", [429, 503])
def test_a_backlog_of_toys_that_cannot_be_read_holds_up_no_listing(world, status):
    world.toy_status = status
    for number in range(100):
        world.toys[str(number)] = "red"
        notify(world, str(number))
    world.run(MINUTE)
    world.notify(world.amazon.create(SELLER, "US", "SKU"))
    world.run(3)
    assert world.copy() == world.truth()


def test_each_kind_has_its_own_job_and_task_slots():
    started = []

    def hang(context, ticket):
        started.append(ticket.key.type)
        context.clock.sleep(MINUTE)
        return Completion(ticket, ticket.read(context.now()))

    slots = KINDS[0].max_jobs  # if they were shared, toys would leave none for listings
    hanging = replace(
        TOYS,
        read=lambda context, quota, tickets: [hang(context, tickets[0])],
        tasks={TOY_SWEEP: hang},
        max_jobs=slots,
    )
    world = World(kinds=(*KINDS, hanging))
    (lane,) = world.add_seller(sweeps=False)
    for type, count in ((TOY_SWEEP, 2 * MAX_TASKS), (TOY, 2 * slots * QUOTA.batch_size)):
        keys = [world.key(str(number), kind=type) for number in range(count)]
        world.services.store.work.mark(lane, [Mark(key, Cause.NOTIFICATION) for key in keys])
        world.tick()
        world.run(5)
    assert (len(started), started.count(TOY_SWEEP)) == (slots, MAX_TASKS)

    world.notify(world.amazon.create(SELLER, "US", "SKU"))  # a read
    world.deliver(world.amazon.finish_feed(SELLER, "US"))  # a task
    world.run(5)
    assert world.copy() == world.truth()
    assert (len(world.events("Feed Finished")), len(started)) == (1, slots)
