import json
import pickle
from contextlib import suppress
from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

from foveate.errors import InputError
from foveate.formats.archive import read_archive, write_archive
from foveate.formats.scans.write import write_scan
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Grid, Scan
from foveate.organs.interpolate import interpolate
from foveate.organs.model import Card
from foveate.organs.quality.finding import Finding
from foveate.organs.settings import TrainingSettings
from foveate.study.history import Assign, History
from foveate.study.organs import edits, regions, runs, teaching
from foveate.study.organs.entry import Review
from foveate.study.organs.part import OrgansPart
from foveate.study.saving import KIND, VERSION, load_study, save_study
from foveate.study.study import Study

SHAPE = 12, 20, 24
GRID = Grid.from_affine(SHAPE, np.diag([2.0, 1, 1, 1]))


@pytest.fixture
def part(tmp_path):
    return OrgansPart.of(tmp_path / "scan.nii", Scan(np.zeros(SHAPE, np.int16), GRID))


def ball(centre, radius):
    return Mask.from_array(np.linalg.norm(np.moveaxis(np.indices(SHAPE), 0, -1) - centre, axis=-1) < radius)


def run(**masks):
    organs = [Organ(name, value, mask) for value, (name, mask) in enumerate(masks.items(), 1)]
    findings = dict.fromkeys(masks, Finding(quality=0.9))
    card = Card(TrainingSettings(), 1, 1, "", {})
    model = SimpleNamespace(district=lambda name: SimpleNamespace(name=name, card=card))
    trace = SimpleNamespace(model=model, mask=lambda name, threshold: masks[name])
    return SimpleNamespace(district="neck", organs=organs, findings=findings, trace=trace)


def square(top, left, side):
    region = np.zeros(SHAPE[1:], bool)
    region[top : top + side, left : left + side] = True
    return region


def state(part):
    header, arrays = part.pack()
    return json.dumps(header), {name: array.tobytes() for name, array in arrays.items()}


def named(part, name):
    edits.add_organ(part, name).apply()
    return part.organs[-1]


def interpolation(entry, axis=0):
    keys = edits.key_slices(entry, axis)
    return edits.adopt_interpolation(entry, interpolate(entry.mask, GRID, keys, axis), axis, keys)


def random_edit(part, rng):
    name, blob = str(rng.choice(["cord", "brain", "a", "b"])), ball(rng.integers(SHAPE), rng.uniform(2, 7))
    if not part.organs:
        return edits.add_organ(part, name)
    entry, axis = part.organs[rng.integers(len(part.organs))], int(rng.integers(3))
    section = axis, int(rng.integers(SHAPE[axis]))
    makers = [lambda: edits.paint(entry, section, blob.plane(*section), rng.random() < 0.6)] * 20 + [
        lambda: edits.add_organ(part, name),
        lambda: edits.rename_organ(part, entry, name),
        lambda: edits.delete_organ(part, entry),
        lambda: edits.mark_labelled(entry, section, rng.random() < 0.5),
        lambda: edits.review_organ(entry, list(Review)[rng.integers(3)]),
        lambda: edits.release(entry),
        lambda: edits.import_references(part, [Organ(name, 1, blob)]),
        lambda: edits.copy_references(part) if len(part.organs) < 4 else None,
        lambda: interpolation(entry, axis),
        lambda: runs.adopt_run(part, run(**{name: blob})),
        lambda: runs.adopt_threshold(entry, rng.random(), blob),
        lambda: Assign("Comment", entry, comment=name, fovea=tuple(rng.random(3))),
    ]
    with suppress(InputError):
        return makers[rng.integers(len(makers))]()


def test_a_thousand_random_edits_undone_and_redone(part):
    history, rng, states = History(), np.random.default_rng(0), [state(part)]
    while len(states) <= 1000:
        if edit := random_edit(part, rng):
            history.do(edit)
            states.append(state(part))
    for expected in states[-2::-1]:
        history.undo()
        assert state(part) == expected
    for expected in states[1:]:
        history.redo()
        assert state(part) == expected


def leaves(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from leaves(value[key])


def test_it_is_saved_exactly_and_a_damaged_study_is_refused(part, tmp_path):
    write_scan(tmp_path / "scan.nii", part.scan)
    part, path = OrgansPart.open(tmp_path / "scan.nii"), tmp_path / "a.foveate"
    runs.adopt_run(part, run(cord=ball((6, 8, 8), 4))).apply()
    edits.paint(part.organs[0], (0, 6), square(15, 15, 3), True).apply()
    edits.import_references(part, [Organ("cord", 1, ball((6, 8, 8), 3), (1, 2, 3))]).apply()
    save_study(Study(organs=part), path)
    assert state(load_study(path).organs) == state(part)

    header, arrays = read_archive(path, KIND, VERSION)
    for (holder, key), damage in zip(
        list(leaves(header["parts"]["organs"]["header"])), cycle([-1, 1e30, "x", None, []])
    ):
        sound, holder[key] = holder[key], damage
        write_archive(path, KIND, VERSION, header, arrays)
        holder[key] = sound
        with suppress(InputError):
            opened = load_study(path).organs
            assert all(entry.mask.full().shape == SHAPE and entry.value > 0 for entry in opened.organs)


def test_a_stroke_stores_only_what_it_changed(part):
    entry = named(part, "cord")
    entry.mask = ball((6, 10, 12), 30)
    flip = edits.paint(entry, (0, 3), square(2, 2, 4), False).edits[0]
    assert len(pickle.dumps({key: value for key, value in vars(flip).items() if value is not entry})) < 400


def test_a_run_keeps_what_the_user_set(part):
    runs.adopt_run(
        part, run(cord=ball((6, 8, 8), 4), stem=ball((6, 8, 16), 3), jaw=ball((2, 2, 2), 2))
    ).apply()
    cord, stem, jaw = part.organs
    edits.paint(cord, (0, 6), square(15, 15, 3), True).apply()
    edits.paint(cord, (0, 5), square(7, 7, 2), False).apply()
    edits.mark_labelled(cord, (0, 5), False).apply()
    edits.rename_organ(part, cord, "Spinal cord").apply()
    edits.review_organ(stem, Review.ACCEPTED).apply()
    edits.delete_organ(part, jaw).apply()
    labelled, accepted, larger = cord.mask.plane(0, 6), stem.mask.full(), ball((6, 8, 8), 6)

    runs.adopt_run(part, run(cord=larger, stem=larger, jaw=larger)).apply()
    assert [entry.name for entry in part.organs] == ["Spinal cord", "stem"]
    np.testing.assert_array_equal(stem.mask.full(), accepted)
    np.testing.assert_array_equal(cord.mask.plane(0, 6), labelled)
    np.testing.assert_array_equal(cord.mask.plane(0, 5), larger.plane(0, 5) & ~square(7, 7, 2))
    np.testing.assert_array_equal(cord.mask.plane(0, 7), larger.plane(0, 7))


def test_any_change_takes_a_verdict_back_and_undo_restores_it(part):
    runs.adopt_run(part, run(cord=ball((6, 8, 8), 4))).apply()
    (cord,) = part.organs
    edits.accept_all(part, "Ada").apply()
    verdict = Review.ACCEPTED, "Ada", cord.reviewed_at
    for edit in (
        edits.paint(cord, (0, 6), square(15, 15, 3), True),
        runs.adopt_threshold(cord, 0.2, ball((6, 8, 8), 5)),
        edits.rename_organ(part, cord, "stem"),
    ):
        edit.apply()
        assert (cord.review, cord.reviewer, cord.reviewed_at) == (Review.OPEN, "", "")
        edit.revert()
        assert (cord.review, cord.reviewer, cord.reviewed_at) == verdict


def test_organs_renamed_or_deleted_while_they_are_taught_do_not_come_back(part):
    taught = {name: named(part, name) for name in ("a", "b", "c")}
    edits.delete_organ(part, taught["c"]).apply()
    for old, new in ("a", "cord"), ("b", "a"):
        edits.rename_organ(part, taught[old], new).apply()
    found = {name: ball((6, 8, 8), radius) for radius, name in enumerate(taught, 2)}
    for given in taught, None:
        runs.adopt_run(part, run(**found), keeps_others=True, taught=given).apply()
        assert [(entry.name, entry.mask.count()) for entry in part.organs] == [
            ("cord", found["a"].count()),
            ("a", found["b"].count()),
        ]


def test_another_district_replaces_only_untouched_organs(part):
    runs.adopt_run(part, run(cord=ball((6, 8, 8), 4), stem=ball((6, 8, 16), 3))).apply()
    part.organs[0].comment = "too long"
    runs.adopt_run(part, run(brain=ball((6, 8, 8), 5))).apply()
    assert [(entry.name, entry.value) for entry in part.organs] == [("cord", 1), ("brain", 2)]


def test_interpolated_slices_outlast_a_run_until_they_are_handed_back(part):
    cord = named(part, "cord")
    for index in 2, 8:
        edits.paint(cord, (0, index), square(4, 4, 6), True).apply()
    interpolation(cord).apply()
    found = run(cord=ball((5, 15, 15), 3))
    runs.adopt_run(part, found).apply()
    assert cord.mask.count() == 7 * 36
    edits.release(cord).apply()
    runs.adopt_run(part, found).apply()
    assert cord.mask.count() == 2 * 36 + found.organs[0].mask.count()


def test_only_labelled_slices_are_taught(part):
    cord = named(part, "cord")
    with pytest.raises(InputError, match="Nothing to learn"):
        teaching.teaching_case(part)
    for index, inside in (2, True), (8, True), (10, True), (10, False):  # The last rubs out a stray stroke.
        edits.paint(cord, (0, index), square(4, 4, 6), inside).apply()
    interpolation(cord).apply()
    edits.mark_labelled(cord, (0, 0), True).apply()
    (taught,) = teaching.teaching_case(part).organs
    assert np.flatnonzero(taught.known.full().all((1, 2))).tolist() == [0, 2, 8]
    assert taught.mask.count() == 2 * 36


@pytest.mark.parametrize("name", ["", " Cord ", "x" * 65, "Unlabelled"])
def test_a_name_that_would_confuse_is_refused(part, name):
    named(part, "cord")
    with pytest.raises(InputError):
        edits.add_organ(part, name)


def test_an_outline_that_overshoots_has_no_hole():
    turn = np.linspace(0, 2.6 * np.pi, 80)
    region = regions.polygon((40, 40), 20 + np.c_[np.cos(turn), np.sin(turn)] * 12.3)
    assert region.sum() == pytest.approx(np.pi * 12.3**2, rel=0.02)


def test_fill_takes_a_hole_or_else_even_tissue():
    ring, image = square(2, 2, 8) & ~square(3, 3, 6), 100.0 * square(10, 12, 8)
    np.testing.assert_array_equal(regions.filling(ring, image, (5, 5), 1), square(3, 3, 6))
    np.testing.assert_array_equal(regions.filling(ring, image, (13, 15), 60), square(10, 12, 8))
