import numpy as np
import pytest

import lineagec as lc
from lineagec.compiler.model.names import as_text


@pytest.mark.parametrize("count", [10, 60_000])
@pytest.mark.parametrize("convert", [np.asarray, as_text])
def test_names_are_found_as_text_on_short_and_long_axes(count, convert):
    names = lc.Names({"id": convert(np.arange(count)[::-1] - 1)})
    last = count - 1
    assert (
        names.find(["7", 7, "007", "-1", "x", "", count, "9" * 19]).tolist() == [last - 8] * 2 + [-1, last] + [-1] * 4
    )
    assert names.find(lc.Names({"n": np.array([0, count, 3])})).tolist() == [last - 1, -1, last - 4]
    assert names.find([]).tolist() == []
    assert "7" in names and "07" not in names and names.index("0") == last - 1
    with pytest.raises(lc.Error, match="no tuple 'x'"):
        names.positions(iter(["1", "x"]), "tuple")
