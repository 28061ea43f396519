"""`lineagec compile`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from lineagec.cli import options
from lineagec.compiler.errors import Error


def command(
    dumps: Annotated[list[Path], Argument(metavar="DUMP...", help="Lineage dumps.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT", help="A .lcc or .nnf file, or a folder for several or shards.")
    ],
    probs: options.Probs = None,
    answer: options.AnswerColumns = None,
    given: options.Given = None,
    target: Annotated[Literal["dnnf", "obdd"], Option("--target", help="The kind of circuit.")] = "dnnf",
    order: Annotated[
        Path | None, Option("--order", metavar="FILE", help="For an OBDD: tuple ids from the top down, one a line.")
    ] = None,
    sift: Annotated[bool, Option("--sift", help="For an OBDD: improve the order by sifting.")] = False,
    threads: options.Threads = None,
    timeout: options.Timeout = None,
    memory: options.Memory = None,
    partitions: options.Partitions = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compile dumps into circuit files.

    Each dump has its own budget. One that fails does not stop the others, and the answers that finished are kept. With
    --partitions or --scheduler, a dump becomes a folder of shards, and a rerun goes on where the last one stopped.
    """
    from lineagec.cli.compiling import Compilation

    if (order or sift) and (target != "obdd" or partitions or scheduler):
        raise Error("--order and --sift are for --target obdd, without --partitions or --scheduler")
    lines = None if order is None else order.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    compilation = Compilation(
        sources=options.probability_sources(probs),
        answer=answer or [],
        given=given or [],
        target=target,
        order=None if lines is None else [line.strip() for line in lines if line.strip()],
        sift=sift,
        threads=threads,
        timeout=timeout,
        memory=memory,
        partitions=partitions,
    )
    raise Exit(compilation.run(dumps, output, scheduler))
