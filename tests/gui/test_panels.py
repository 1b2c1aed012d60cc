import numpy as np
import pytest
from PyQt6.QtCore import QPoint, QRect, Qt

from foveate.gui.training.options import Choice, Number
from foveate.gui.training.panel import TrainingPanel
from foveate.gui.training.run import smoothed
from foveate.gui.widgets.threshold_panel import Curve, ThresholdPanel
from foveate.nets.watch import Snapshot

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def thresholds(qtbot):
    panel = ThresholdPanel("Track first", "false", "found")
    qtbot.addWidget(panel)
    levels = np.linspace(1, 0, 1001)

    def counts(threshold):
        return round(100 * (1 - threshold)), 3, round(100 * threshold)

    curves = [Curve(name, levels, (1 - levels) ** 3, 1 - levels, 0.75, counts) for name in ("ours", "theirs")]
    panel.show_curves(curves, "Against the imported points")
    panel.resize(330, 420)
    panel.show()
    qtbot.waitExposed(panel)
    panel.grab()
    return panel


def test_dragging_on_the_curve_moves_the_threshold_and_chooses_once(thresholds, qtbot):
    moved, chosen, plot = [], [], thresholds.plot
    thresholds.moved.connect(moved.append)
    thresholds.chosen.connect(chosen.append)
    qtbot.mousePress(plot.viewport(), LEFT, pos=plot.to_screen(0.4**3, 0.4).toPoint())
    qtbot.mouseMove(plot.viewport(), plot.to_screen(0.8**3, 0.8).toPoint())
    assert moved == pytest.approx([0.6, 0.2], abs=0.01) and not chosen
    qtbot.mouseRelease(plot.viewport(), LEFT)
    assert chosen == moved[-1:]
    assert thresholds.counts.text().split() == ["80", "found", "3", "false", "20", "missed"]
    assert plot.operating_point.getData()[1] == pytest.approx([0.8], abs=0.01)


def test_a_key_on_the_slider_chooses_and_an_undo_does_not(thresholds, qtbot):
    chosen = []
    thresholds.chosen.connect(chosen.append)
    thresholds.set_threshold(0.3)
    qtbot.keyClick(thresholds.slider, Qt.Key.Key_Right)
    assert chosen == pytest.approx([0.31])


def test_trainings_are_watched_stopped_and_compared(window, qtbot, settle):
    options = [Choice("preset", "Preset", {"Default": "d", "Paper": "p"}), Number("steps", "Steps", 1, 99)]
    panel = TrainingPanel(window.jobs, options, "Press Train")
    panel.setParent(window)
    panel.resize(330, 760)
    panel.show()
    responded, results = [], []
    panel.respond = lambda: lambda model: responded.append(model) or (np.eye(9), np.eye(9))

    def work(progress, watch):
        pictures = np.random.default_rng(0).normal(size=(4, 5, 5))
        for step in 1, 2:
            watch(
                Snapshot("finder", step, 9, 1 / step, None, pictures, np.eye(4)[0], pictures, lambda: "draft")
            )
        progress.finish_early.wait()
        return f"model {len(results)}"

    panel.train_requested.connect(
        lambda values: panel.run("Training", work, lambda _: results.append(values))
    )
    for count in 1, 2:
        qtbot.mouseClick(panel.train, LEFT)
        qtbot.waitUntil(
            lambda count=count: len(panel.runs) == count and panel.shown.latest.step == 2, timeout=60_000
        )
        qtbot.mouseClick(panel.stop, LEFT)
        settle(window)
        panel.options.fields["steps"].setValue(7)
    assert results == [{"preset": "d", "steps": None}, {"preset": "d", "steps": 7}]
    assert [panel.run_list.topLevelItem(row).text(0) for row in (0, 1)] == [
        "1. Training",
        "2. Training, steps 7",
    ]
    assert panel.rect().contains(QRect(panel.response.mapTo(panel, QPoint()), panel.response.size()))
    assert (responded[0], responded[-1]) == ("draft", "model 1")
    np.testing.assert_array_equal(panel.shown.curves()[:2, :2], [[1, 1], [2, 0.5]])
    panel.tabs.setCurrentIndex(3)
    first = panel.run_list.visualItemRect(panel.run_list.topLevelItem(0)).center()
    qtbot.mouseClick(panel.run_list.viewport(), LEFT, pos=first)
    with qtbot.waitSignal(panel.model_chosen) as chosen:
        qtbot.mouseClick(panel.use, LEFT)
    assert chosen.args == ["model 0"]


def test_smoothing_takes_out_noise_and_keeps_the_ends_and_gaps():
    line = np.r_[np.linspace(0, 1, 200), np.nan, 5, 4]
    np.testing.assert_allclose(smoothed(line), line, atol=1e-9)
    noisy = line + np.random.default_rng(0).normal(0, 0.1, len(line))
    assert np.std((smoothed(noisy) - line)[:200]) < 0.035
