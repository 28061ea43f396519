"""`lineagec decide`"""

from lineagec.cli import options
from lineagec.cli.console import note, show
from lineagec.cli.programs import Files, ProgramFlags


def command(
    *,
    files: Files,
    program: ProgramFlags,
    output: options.Output = None,
) -> None:
    """Find the decisions (?::) of greatest expected utility."""
    options.check_output(output, program.inputs(files))
    strategy = program.open(files).decide()
    show(strategy, output)
    if not len(strategy):
        note(f"no decision affects a utility; the expected utility is {strategy.expected_utility:.10g}")
