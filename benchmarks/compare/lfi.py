"""lineagec and ProbLog's LFI side by side, in one process: `python -m benchmarks.compare.lfi [LABELS|examples]...`.

CPU time runs from the task in memory to the learned values, after a first call has done the imports. LFI has its
default settings, and is stopped after --limit seconds; the ratio is then a lower bound.
"""

import argparse
import re
import signal
import time
from functools import partial
from statistics import median
from timeit import repeat

from problog.learning.lfi import run_lfi
from problog.logic import Term
from problog.program import PrologString

import lineagec as lc

from ..bench_learning import learn_examples, learn_synthetic, partial_examples, synthetic


class OutOfTime(BaseException):
    """Not an Exception, so that it passes most handlers."""


def stop(*_):
    raise OutOfTime


def timed_lfi(program, examples, limit):
    """Seconds, and the weights or None."""
    terms = {name: Term.from_string(name) for name in {name for example in examples for name in example}}
    examples = [[(terms[name], value) for name, value in example.items()] for example in examples]
    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, limit, 0.5)  # it repeats, as LFI may catch it
    started = time.process_time()
    try:
        weights = run_lfi(PrologString(program), examples)[1]
    except OutOfTime:
        weights = None
    signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - started, weights


def report(task, job, seconds, weights, quality):
    own = median(repeat(job, number=1, repeat=21, timer=time.process_time))  # After a timer, the clock may stand still.
    bound = "" if weights else ">"
    print(f"{task}: lineagec {1000 * own:.2f} ms, LFI {bound}{seconds:.2f} s, {bound}{seconds / own:,.0f}x; {quality}")


def compare_labels(count, limit):
    """Each label is an example of its own. As one example together, LFI must compile their conjunction."""
    chosen, signs, truths = task = synthetic(count)
    program = "".join(f"t(0.5)::t{i}.\n" for i in range(100))
    for label in range(count):
        for tuples, negated in zip(chosen[label], signs[label], strict=True):
            literals = ("\\+" * sign + f"t{i}" for i, sign in zip(tuples, negated, strict=True))
            program += f"l{label} :- {', '.join(literals)}.\n"
    seen = {f"l{label}": bool(truth) for label, truth in enumerate(truths)}
    for form, examples in ("apart", [{name: truth} for name, truth in seen.items()]), ("together", [seen]):
        seconds, weights = timed_lfi(program, examples, limit)
        quality = f"mean squared error {learn_synthetic(*task).loss:.1g}"
        if weights:
            found = fixed(program, weights).query(list(seen)).probability
            quality += f" against {((found - truths) ** 2).mean():.1g}"
        report(f"{count} labels, {form}", partial(learn_synthetic, *task), seconds, weights, quality)


def compare_examples(limit):
    program, examples = partial_examples()
    seconds, weights = timed_lfi(program, examples, limit)
    quality = f"log-likelihood {learn_examples(program, examples).log_likelihood:.4f}"
    if weights:
        total = fixed(program + "t(_)::unused.", weights).learn(examples=examples).log_likelihood
        quality += f" against {total:.4f}"
    report("1,000 partial examples", partial(learn_examples, program, examples), seconds, weights, quality)


def fixed(program, weights):
    """A database with LFI's weights in place."""
    db, remaining = lc.Database(), iter(weights)
    db.add_rules(re.sub(r"t\(0\.5\)", lambda _: repr(float(next(remaining))), program))
    return db


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["10", "30", "100", "examples"])
    parser.add_argument("--limit", type=float, default=60)
    arguments = parser.parse_args()
    timed_lfi("t(0.5)::a.", [{"a": True}], arguments.limit)
    for task in arguments.tasks:
        if task == "examples":
            compare_examples(arguments.limit)
        else:
            compare_labels(int(task), arguments.limit)


if __name__ == "__main__":
    main()
