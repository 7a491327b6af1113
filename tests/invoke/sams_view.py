"""Run by SAM CLI's interpreter: what `sam local invoke` would put in its container."""

import json
import sys
from pathlib import Path

from samcli.commands.local.invoke.cli import cli
from samcli.commands.local.lib.local_lambda import LocalLambdaRunner
from samcli.lib.providers.sam_function_provider import SamFunctionProvider
from samcli.lib.providers.sam_stack_provider import SamLocalStackProvider

context = cli.make_context("invoke", sys.argv[3:])
options = context.params
stacks, _ = SamLocalStackProvider.get_stacks(options["template_file"])
runner = LocalLambdaRunner(
    local_runtime=None,
    function_provider=SamFunctionProvider(stacks),
    cwd=".",
    real_path=".",
    aws_region=context.obj.region,
    env_vars_values=json.loads(Path(options["env_vars"]).read_bytes()),
)
config = runner.get_invoke_config(runner.get_function(options["function_logical_id"]))
seen = {
    "Handler": config.handler,
    "Runtime": config.runtime,
    "Timeout": config.timeout,
    "MemorySize": config.memory,
    "Architectures": [config.architecture],
    "CodeUri": config.code_abs_path,
}
json.dump({"function": seen, "variables": config.env_vars.resolve()}, sys.stdout)
