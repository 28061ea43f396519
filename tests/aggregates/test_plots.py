import sys

import pytest

import lineagec as lc
from lineagec.frontends.analysis.plots import drawing, label


def test_text_that_looks_like_mathtext_is_drawn_as_text(tmp_path):
    with drawing(tmp_path / "plot.svg") as ax:
        ax.plot([0, 1], label=label("_hidden"))
        ax.set_xticks([0], [label(r"$\nonsense{$")])
        legend = ax.legend()
    assert len(legend.get_texts()) == 1
    assert "nonsense" in (tmp_path / "plot.svg").read_text()


def test_a_failed_plot_leaves_the_old_file(tmp_path):
    path = tmp_path / "plot.png"
    path.write_text("old")
    with pytest.raises(ValueError, match="nonsense"), drawing(path) as ax:
        ax.set_title(r"$\nonsense$")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(lc.Error, match=r"\.png"), drawing(tmp_path / "plot.doc"):
        pass


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(lc.Error, match=r"lineagec\[plot\]"), drawing():
        pass
