from typing import final

@final
class Equations: ...
