"""`gpusim run` and `gpusim show`."""

from typing import Annotated

import typer

from gpusim.cli.options import WorkloadArgument, option_groups
from gpusim.cli.reporting import Outputs
from gpusim.cli.running import RunOptions, run_workload


def register(app: typer.Typer) -> None:
    app.command()(run)
    app.command()(show)


@option_groups
def run(workload: WorkloadArgument, options: RunOptions, outputs: Outputs) -> None:
    """Simulate one workload on one GPU."""
    from gpusim.workloads.resolve import load_workload

    outputs.check(inputs=[workload, options.config])
    outputs.deliver(run_workload(load_workload(workload), options, outputs))


@option_groups
def show(
    saved: Annotated[str, typer.Argument(metavar="FILE", help="A file that --save wrote.")], outputs: Outputs
) -> None:
    """Print, plot or export a saved result."""
    from gpusim.results.storage import load_result

    outputs.check(inputs=[saved])
    outputs.deliver(load_result(saved))
