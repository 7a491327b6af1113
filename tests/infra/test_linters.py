"""cfn-lint, cdk-nag and CDK's own validation, on every shape of the stack."""

import json
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.xdist_group("cdk")

# (rule, construct path): why the finding does not apply. Both are regular expressions.
EXEMPT = {
    ("S1", "/Storage/Bucket/"): "Only our own roles use the bucket. Access logs need another one.",
    ("SMG4", "/ApplicationSecret"): "Amazon issues the secret, and `credentials set` rotates it.",
    ("SQS3", "/(Intake|Consumer)/(Rule)?Dlq/"): "It is itself a dead-letter queue.",
    ("L1", "/Functions/"): "The runtime must match the bundle's wheels and bytecode.",
    ("SF1", "/StateMachine/"): "Errors are logged. ALL would bill a line for every state.",
    ("SF2", "/StateMachine/"): "The X-Ray SDK is being retired, so nothing here is traced.",
    (r"IAM5\[Resource::\*\]", "/StateMachine/Role/"): "Log delivery has no resource-level grants.",
    (r"IAM5\[Resource::\*\]", "^existing/.*/IngestRole/"): (
        "An existing queue's key is unknown. The grant works only through SQS."
    ),
    (r"IAM5\[Resource::<.*Bucket.*>/[a-z/]+/\*\]", "/Functions/"): "Objects under one prefix.",
    (r"IAM5\[Resource::<.*Bucket.*>/[a-z]+/\*\]", "/(Reader|Follower)/"): "The same.",
    (r"IAM5\[Resource::<.*Bucket.*>/\*\]", "/PublishRole/"): (
        "Lambda's failure destination is a whole bucket."
    ),
    (r"IAM5\[Resource::.*:secret:.*/sellers/\*\]", "/(Reconcile|ApiManage)Role/"): (
        "Sellers are added without a deploy, so their secrets are granted by prefix."
    ),
    (r"IAM5\[Resource::.*:execute-api:.*/v1/\*\]", "/Api/"): "Every route of one method.",
}
CFN_LINT_EXEMPT = {
    "W3005": "CDK writes DependsOn even where a reference already implies it.",
}


def test_cfn_lint_finds_nothing(shapes):
    from cfnlint.api import ManualArgs, lint

    config = ManualArgs(regions=["us-east-1"], ignore_checks=list(CFN_LINT_EXEMPT))
    found = {shape: lint(json.dumps(stack.raw), config=config) for shape, stack in shapes.items()}
    assert found == {shape: [] for shape in shapes}


def test_cdk_nag_finds_only_what_is_exempt_and_every_exemption_is_needed(assembly, shapes):
    from cdk_nag import AwsSolutionsChecks

    app, _ = assembly
    findings = {
        (violation.rule_name.removeprefix("AwsSolutions-"), resource.construct_path)
        for violation in AwsSolutionsChecks().validate_scope(app).violations
        for resource in violation.violating_resources
    }
    covered = {
        exemption: {
            (rule, path)
            for rule, path in findings
            if re.fullmatch(exemption[0], rule) and re.search(exemption[1], path)
        }
        for exemption in EXEMPT
    }
    assert sorted(findings.difference(*covered.values())) == []
    assert [exemption for exemption, found in covered.items() if not found] == []


def test_cdks_own_validation_finds_nothing(assembly, shapes):
    app, _ = assembly
    report = json.loads(Path(app.outdir, "validation-report.json").read_text())
    assert report["pluginReports"] == []
