"""`lineagec decide`"""

from lineagec.cli import options, programs
from lineagec.cli.console import note, show


def command(
    files: programs.Files,
    data: programs.Data = None,
    reading: programs.Reading = programs.AS_USUAL,
    allow_python: programs.AllowPython = False,
    output: options.Output = None,
) -> None:
    """Find the decisions (?::) of greatest expected utility."""
    options.check_output(output, programs.inputs(files, data))
    strategy = programs.open_database(files, data, None, reading, allow_python).decide()
    show(strategy, output)
    if not len(strategy):
        note(f"no decision affects a utility; the expected utility is {strategy.expected_utility:.10g}")
