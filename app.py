"""The CDK app. It deploys the settings in `spapi-inbox.toml`, or in `-c config=PATH`."""

import sys
from pathlib import Path

from aws_cdk import App, Stack

from infra.bundle import Target
from infra.pipeline import SpapiInbox
from spapi_inbox.runtime.environment import Environment
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.settings import Settings, load_settings


def main() -> None:
    app = App()
    context = app.node.try_get_context
    # The local stack gives `settings` as JSON, with its own `target` and URLs for Amazon.
    if context("settings"):
        settings = Settings.model_validate_json(context("settings"))
    else:
        settings = load_settings(Path(context("config") or "spapi-inbox.toml"))
    target = context("target") or Target.ARM64
    if target not in list(Target):
        raise Problem(f"There is no target {target!r}. Use one of: {', '.join(Target)}.")

    stack = Stack(app, settings.stack_name, description="SP-API notification inbox and listings")
    SpapiInbox(
        stack,
        "Inbox",
        settings=settings,
        target=Target(target),
        amazon_endpoint=context("amazon_endpoint") or Environment.amazon_endpoint,
        token_url=context("token_url") or Environment.token_url,
    )
    app.synth()


if __name__ == "__main__":
    try:
        main()
    except Problem as problem:
        sys.exit(str(problem))
