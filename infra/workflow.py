"""The Express state machine that runs a lane's turn, and the schedule that backs it up."""

from aws_cdk import ArnFormat, Aws, RemovalPolicy, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_scheduler as scheduler
from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct

from spapi_inbox.settings import Settings

from .logs import log_group

# Repeating a turn is safe. Retries are brief because the schedule comes back within a minute.
RETRY = [
    {
        "ErrorEquals": ["Lambda.TooManyRequestsException"],
        "IntervalSeconds": 1,
        "MaxDelaySeconds": 8,
        "MaxAttempts": 6,
        "JitterStrategy": "FULL",
    },
    # Timeouts, crashes, and faults of Lambda itself.
    {
        "ErrorEquals": ["States.ALL"],
        "IntervalSeconds": 1,
        "MaxAttempts": 2,
        "JitterStrategy": "FULL",
    },
]


def definition(*, reconcile_arn: str, schedule_arn: str) -> dict[str, object]:
    """The reconciler ends the loop itself, well inside Express's five minutes."""
    return {
        "StartAt": "For a lane?",
        "States": {
            "For a lane?": {
                "Type": "Choice",
                "Choices": [{"Variable": "$.lane", "IsPresent": True, "Next": "Reconcile"}],
                "Default": "Schedule",
            },
            "Schedule": {"Type": "Task", "Resource": schedule_arn, "Retry": RETRY, "End": True},
            "Reconcile": {
                "Type": "Task",
                "Resource": reconcile_arn,
                "Retry": RETRY,
                "Next": "Again?",
            },
            "Again?": {
                "Type": "Choice",
                "Choices": [{"Variable": "$.again", "BooleanEquals": True, "Next": "Wait"}],
                "Default": "Done",
            },
            "Wait": {"Type": "Wait", "SecondsPath": "$.wait_seconds", "Next": "Reconcile"},
            "Done": {"Type": "Succeed"},
        },
    }


def state_machine_arn(scope: Construct, settings: Settings) -> str:
    """Built from the name: a reference from the functions that it invokes would be a cycle."""
    return Stack.of(scope).format_arn(
        service="states",
        resource="stateMachine",
        resource_name=settings.stack_name,
        arn_format=ArnFormat.COLON_RESOURCE_NAME,
    )


class Workflow(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        settings: Settings,
        reconcile: lambda_.IFunction,
        schedule: lambda_.IFunction,
    ) -> None:
        super().__init__(scope, id)
        self.log_group = log_group(
            self, "Logs", settings, name=f"/aws/vendedlogs/states/{settings.stack_name}"
        )
        # Not retained: its fixed name would block the next deploy. The functions log too.
        self.log_group.apply_removal_policy(RemovalPolicy.DESTROY)

        states = definition(
            reconcile_arn=reconcile.function_arn, schedule_arn=schedule.function_arn
        )
        self.state_machine = sfn.StateMachine(
            self,
            "StateMachine",
            state_machine_name=settings.stack_name,
            state_machine_type=sfn.StateMachineType.EXPRESS,
            definition_body=sfn.DefinitionBody.from_string(Stack.of(self).to_json_string(states)),
            logs=sfn.LogOptions(
                destination=self.log_group, level=sfn.LogLevel.ERROR, include_execution_data=False
            ),
        )
        self.state_machine.add_to_role_policy(
            iam.PolicyStatement(
                actions=["lambda:InvokeFunction"],
                resources=[reconcile.function_arn, schedule.function_arn],
            )
        )

        role = iam.Role(
            self,
            "ScheduleRole",
            assumed_by=iam.ServicePrincipal(
                "scheduler.amazonaws.com",
                conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
            ),
        )
        self.state_machine.grant_start_execution(role)
        self.schedule = scheduler.CfnSchedule(
            self,
            "Schedule",
            description=f"Looks for due work in every lane of {settings.stack_name}",
            schedule_expression="rate(1 minute)",
            flexible_time_window=scheduler.CfnSchedule.FlexibleTimeWindowProperty(mode="OFF"),
            target=scheduler.CfnSchedule.TargetProperty(
                arn=self.state_machine.state_machine_arn,
                role_arn=role.role_arn,
                input="{}",
                # The next tick does the same job, so old ones need not pile up.
                retry_policy=scheduler.CfnSchedule.RetryPolicyProperty(
                    maximum_event_age_in_seconds=60, maximum_retry_attempts=2
                ),
            ),
        )
