"""The composition root. Functions, commands and tests all get their clients and stores here."""

import gc
import json
import os
import random
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Self

from spapi_inbox.amazon.client import Client
from spapi_inbox.amazon.login import Login
from spapi_inbox.amazon.pacer import Pacer
from spapi_inbox.amazon.transport import Transport, pooled_transport
from spapi_inbox.domain.lane import Lane
from spapi_inbox.kinds.registry import AUDIT, KINDS
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.reconcile.turns import Turns
from spapi_inbox.runtime.aws import THREADS, AwsClients, aws_clients
from spapi_inbox.runtime.clock import Clock
from spapi_inbox.runtime.environment import Environment
from spapi_inbox.runtime.telemetry import Meter
from spapi_inbox.settings import Settings
from spapi_inbox.store.bodies import Bodies
from spapi_inbox.store.secrets import Secrets
from spapi_inbox.store.stores import Store
from spapi_inbox.store.table import Table
from spapi_inbox.store.turns import TurnStore
from spapi_inbox.store.unpublished import Unpublished


class Services:
    """What a process builds once. The other wiring modules give each class its part."""

    def __init__(
        self,
        environment: Environment,
        aws: AwsClients,
        *,
        kinds: Sequence[AnyKind] = KINDS,
        transport: Transport | None = None,
        clock: Clock | None = None,
        rng: random.Random | None = None,
        executor: Callable[[int], Executor] = ThreadPoolExecutor,
    ) -> None:
        self.environment = environment
        self.settings = Settings.model_validate_json(environment.settings)
        self.aws = aws
        self.transport = transport or pooled_transport()
        self.clock = clock or Clock()
        self.meter = Meter()
        # Two pools avoid deadlock: a job may wait for `pool`, whose tasks never wait for a thread.
        self.jobs = executor(max(THREADS, sum(kind.max_jobs for kind in kinds)))
        self.pool = executor(THREADS)

        rng = rng or random.Random()
        self.kinds = kinds  # what is stored, read and erased
        self.kinds_on = [kind for kind in kinds if kind.is_on(self.settings)]  # what is kept fresh
        table = Table(aws("dynamodb"), environment.table, self.clock, rng)
        self.store = Store(
            table,
            Bodies(lambda: aws("s3"), environment.bucket),
            Secrets(lambda: aws("secretsmanager"), environment),
            Unpublished(lambda: aws("s3"), environment.bucket),
            work_types=[AUDIT, *(each for kind in kinds for each in kind.work_types)],
            quotas=[quota for kind in self.kinds_on for quota in kind.quotas],
            settings=self.settings,
            clock=self.clock,
            pool=self.pool,
        )
        most = self.settings.max_running_lanes
        self.turns = Turns(
            TurnStore(table), self.store.work, self._start_worker, most, self.clock, rng
        )
        self._logins: dict[tuple[str, int], Login] = {}

    @classmethod
    def in_lambda(cls) -> Self:
        services = cls(Environment.read(os.environ), aws_clients())
        gc.freeze()  # These objects live as long as the instance, so never scan them.
        gc.enable()
        return services

    def amazon(self, lane: Lane) -> Client:
        """A new client for a lane, with its saved rate limits and its cached access token."""
        key = (lane.id, lane.first_revision)
        if key not in self._logins:
            self._logins[key] = self.login(partial(self.store.secrets.refresh_token, lane.id))
        return self.client(lane.region, self._logins[key], lane.pace)

    def login(self, refresh_token: Callable[[], str | None] | None = None) -> Login:
        url = self.environment.token_url
        return Login(self.transport, url, self.clock, self.store.secrets.credentials, refresh_token)

    def client(self, region: str, login: Login, pace: str = "{}") -> Client:
        endpoint = self.environment.amazon_endpoint.replace("{region}", region)
        pacer = Pacer(self.clock, pace)
        return Client(self.transport, endpoint, login, pacer, self.clock, self.meter)

    def _start_worker(self, lane: str, turn: str) -> None:
        self.aws("stepfunctions").start_execution(
            stateMachineArn=self.environment.state_machine_arn,
            input=json.dumps({"lane": lane, "turn": turn}),
        )
