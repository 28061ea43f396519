"""The refusals of our own grounder that ProbLog's engine may be able to lift."""

from typing import Self

from lineagec.compiler.errors import Error


class MayNeedProlog(Error):
    """The program may be wrong, or may rely on how Prolog runs it. If ProbLog refuses it too, this error stands."""

    def detached(self) -> Self:
        """A copy to keep. The traceback would keep alive all that the callers hold."""
        return type(self)(*self.args)


class NeedsProlog(MayNeedProlog):
    """The program has a construct that only Prolog has, such as a list."""


class GrowsTooLarge(MayNeedProlog):
    """A recursion passed its limit, or an integer did. Most likely it has no end."""
