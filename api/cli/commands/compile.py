"""`lineagec compile`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import lineagec as lc
from lineagec.cli import options
from lineagec.cli.console import complain, note
from lineagec.cli.dumps import DumpFlags


def command(
    *,
    dumps: Annotated[list[Path], Argument(metavar="DUMP...", help="Lineage dumps.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT", help="A .lcc or .nnf file, or a folder for several or shards.")
    ],
    dump_flags: DumpFlags,
    target: Annotated[Literal["dnnf", "obdd"], Option("--target", help="The kind of circuit.")] = "dnnf",
    order: Annotated[
        Path | None, Option("--order", metavar="FILE", help="For an OBDD: tuple ids from the top down, one a line.")
    ] = None,
    sift: Annotated[bool, Option("--sift", help="For an OBDD: improve the order by sifting.")] = False,
    timeout: options.Timeout = None,
    partitions: options.Partitions = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compile dumps into circuit files.

    Each dump has its own budget. One that fails does not stop the others, and the answers that finished are kept. With
    --partitions or --scheduler, a dump becomes a folder of shards, and a rerun goes on where the last one stopped.
    """
    if scheduler is None:
        options.check_output(output, dump_flags.inputs(dumps), table=False)
    lines = None if order is None else order.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    statuses = []
    for compiled in lc.compile_files(
        dumps,
        **dump_flags.keywords(),
        output=output,
        target=target,
        order=None if lines is None else [line.strip() for line in lines if line.strip()],
        sift=sift,
        partitions=partitions,
        scheduler=scheduler,
        timeout=timeout,
    ):
        if compiled.counts:
            note(f"{compiled.output}: {_described(compiled.counts)}, {compiled.seconds:.2f} s")
        if compiled.error is not None:
            if len(dumps) > 1:
                note(f"{compiled.dump}: failed")
            statuses.append(complain(compiled.error))
    raise Exit(min(statuses, default=0))  # Bad input counts for more than a budget.


def _described(counts: dict[str, int]) -> str:
    sizes = (f"{count:,} {name[:-1] if count == 1 else name}" for name, count in counts.items() if name != "skipped")
    return ", ".join(sizes) + (f" ({counts['skipped']} finished earlier)" if counts.get("skipped") else "")
