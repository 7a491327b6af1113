"""Templates of the stack in each of its shapes, synthesized once."""

from dataclasses import dataclass

import pytest

from spapi_inbox.settings import Settings

SOURCE = "aws.partner/sellingpartnerapi.amazon.com/111122223333/amzn1.sp.solution.a"
SHAPES = {
    "usual": {"partner_event_source": SOURCE},
    "first": {
        "stack_name": "second-shop",
        "api": True,
        "max_ingest_concurrency": 7,
        "log_retention_days": 30,
        "inbox_retention_days": 90,
        "consumer_queue": True,
    },
    "existing": {
        "partner_event_source": SOURCE,
        "existing_partner_bus": True,
        "existing_queue_arn": "arn:aws:sqs:us-east-1:111122223333:theirs",
        "partner_rule_pattern": {"detail-type": ["LISTINGS_ITEM_STATUS_CHANGE"], "source": ["x"]},
    },
}


@dataclass
class Template:
    """Finds resources by construct path, and spells references out as <path> or <path.Arn>."""

    raw: dict
    settings: Settings

    def __post_init__(self):
        self.paths = {
            id: resource["Metadata"]["aws:cdk:path"].split("/", 2)[2].removesuffix("/Resource")
            for id, resource in self.raw["Resources"].items()
        }
        self.resources = {
            self.paths[id]: self._spell(resource) for id, resource in self.raw["Resources"].items()
        }
        self.outputs = {key: self._spell(out["Value"]) for key, out in self.raw["Outputs"].items()}

    def __getitem__(self, path):
        return self.resources[path]["Properties"]

    def allowed(self, path):
        """The (action, resource) pairs that a policy allows, each with its statement."""
        policy = self[path].get("PolicyDocument") or self[path]["KeyPolicy"]
        return [
            (action, resource, statement)
            for statement in policy["Statement"]
            if statement["Effect"] == "Allow"
            for action in _listed(statement["Action"])
            for resource in _listed(statement["Resource"])
        ]

    def grants(self, function):
        pairs = self.allowed(f"Functions/{function}Role/DefaultPolicy")
        return {(action, resource) for action, resource, _ in pairs}

    def _spell(self, value):
        match value:
            case {"Ref": id}:
                return f"<{self.paths.get(id, id)}>"
            case {"Fn::GetAtt": [id, attribute]}:
                return f"<{self.paths[id]}.{attribute}>"
            case {"Fn::Join": [glue, parts]}:
                return glue.join(map(self._spell, parts))
            case dict():
                return {key: self._spell(item) for key, item in value.items()}
            case list():
                return [self._spell(item) for item in value]
        return value


def _listed(value):
    return value if isinstance(value, list) else [value]


@pytest.fixture(scope="session")
def assembly(tmp_path_factory):
    """One app that holds a stack of each shape, named for the shape. It is not synthesized yet."""
    from aws_cdk import App, Stack
    from aws_cdk import aws_iam as iam

    from spapi_inbox.cdk import SpapiInbox

    app = App(
        outdir=str(tmp_path_factory.mktemp("cdk.out")),
        context={"aws:cdk:enable-path-metadata": True},
    )
    inboxes = {
        shape: SpapiInbox(
            Stack(app, shape), "Inbox", settings=Settings(application_ids=("a",), **fields)
        )
        for shape, fields in SHAPES.items()
    }
    tasks = iam.ServicePrincipal("ecs-tasks.amazonaws.com")
    inboxes["first"].grant_read(iam.Role(inboxes["first"], "Follower", assumed_by=tasks))
    return app, inboxes


@pytest.fixture(scope="session")
def shapes(assembly):
    app, inboxes = assembly
    stacks = app.synth()
    return {
        shape: Template(stacks.get_stack_by_name(shape).template, inbox.settings)
        for shape, inbox in inboxes.items()
    }


@pytest.fixture
def usual(shapes):
    return shapes["usual"]
