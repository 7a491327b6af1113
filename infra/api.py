"""The HTTP API's gateway, and the two policies that let a caller read and manage."""

import json
from collections.abc import Sequence

from aws_cdk import Duration, Stack
from aws_cdk import aws_apigatewayv2 as gateway
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk.aws_apigatewayv2_authorizers import HttpIamAuthorizer
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration
from constructs import Construct

from spapi_inbox.settings import Settings

from .logs import log_group

STAGE = "$default"
# No path, query or body: a caller may put a token in any of them.
ACCESS_LOG = {
    "request_id": "$context.requestId",
    "time": "$context.requestTime",
    "caller": "$context.identity.userArn",
    "route": "$context.routeKey",
    "status": "$context.status",
    "milliseconds": "$context.responseLatency",
    "error": "$context.integrationErrorMessage",
}


class Api(Construct):
    """The method alone decides which function runs and which policy a caller needs."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        settings: Settings,
        read: lambda_.IFunction,
        manage: lambda_.IFunction,
    ) -> None:
        super().__init__(scope, id)
        self._read, self._manage = read, manage
        self.gateway = gateway.HttpApi(
            self,
            "Gateway",
            api_name=settings.stack_name,
            default_authorizer=HttpIamAuthorizer(),
            create_default_stage=False,
        )
        gateway.CfnStage(
            self,
            "Stage",
            api_id=self.gateway.api_id,
            stage_name=STAGE,
            auto_deploy=True,
            access_log_settings=gateway.CfnStage.AccessLogSettingsProperty(
                destination_arn=log_group(self, "AccessLogs", settings).log_group_arn,
                format=json.dumps(ACCESS_LOG),
            ),
            # The API shares the account's Lambda concurrency with ingest, and must not starve it.
            default_route_settings=gateway.CfnStage.RouteSettingsProperty(
                throttling_rate_limit=50, throttling_burst_limit=100
            ),
        )
        self.read_policy = self._serve("Read", read, [gateway.HttpMethod.GET])
        self.manage_policy = self._serve(
            "Manage", manage, [gateway.HttpMethod.POST, gateway.HttpMethod.DELETE]
        )
        events.Rule(
            self,
            "Removals",
            description=f"Erases the sellers that the HTTP API of {settings.stack_name} removed",
            schedule=events.Schedule.rate(Duration.minutes(1)),
            targets=[targets.LambdaFunction(manage)],
        )

    @property
    def outputs(self) -> dict[str, str]:
        return {
            "ApiUrl": self.gateway.api_endpoint,
            "ApiReadFunction": self._read.function_name,
            "ApiManageFunction": self._manage.function_name,
            "ApiReadPolicyArn": self.read_policy.managed_policy_arn,
            "ApiManagePolicyArn": self.manage_policy.managed_policy_arn,
        }

    def _serve(
        self, name: str, function: lambda_.IFunction, methods: Sequence[gateway.HttpMethod]
    ) -> iam.ManagedPolicy:
        """Route these methods to a function. Returns the policy that lets a caller use them."""
        integration = HttpLambdaIntegration(name, function)
        self.gateway.add_routes(path="/v1/{proxy+}", methods=methods, integration=integration)
        # The stage is spelled out. IAM's * also matches slashes, so */GET/* would admit a POST.
        routes = [
            Stack.of(self).format_arn(
                service="execute-api",
                resource=self.gateway.api_id,
                resource_name=f"{STAGE}/{method.value}/v1/*",
            )
            for method in methods
        ]
        return iam.ManagedPolicy(
            self,
            f"{name}Policy",
            description=f"{name} through the HTTP API of {self.gateway.http_api_name}",
            statements=[iam.PolicyStatement(actions=["execute-api:Invoke"], resources=routes)],
        )
