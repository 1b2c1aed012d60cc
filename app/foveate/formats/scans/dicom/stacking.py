"""Sorts DICOM frames into stacks. Order, step and direction come from their positions alone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from foveate.arrays import Array
from foveate.formats.scans.dicom.frames import Frame

Item = TypeVar("Item")

_SAME_PLACE_MM = 1e-3
_FEWEST_JOINED_SERIES = 3
_FEWEST_IN_PASS = 4  # slices
# What tells apart frames at one position, with its word for the user.
_DIMENSIONS = {
    "ComplexImageComponent": "part",
    "ImageType": "type",
    "EchoTime": "echo time",
    "EchoNumbers": "echo",
    "DiffusionBValue": "b-value",
    "TemporalPositionIdentifier": "time point",
    "StackID": "stack",
    "TriggerTime": "trigger time",
    "AcquisitionNumber": "acquisition",
}

_OF_TIME = "TemporalPositionIdentifier", "TriggerTime"
# What the series of one stack have in common, where each slice is a series of its own.
_PROTOCOL = "StudyInstanceUID", "FrameOfReferenceUID", "Modality", "ImageType", "SequenceName"


class Stack(NamedTuple):
    """Frames in order along their normal, with no position twice."""

    frames: list[Frame]
    source: int  # numbers the series, or set of series, that it was split from
    traits: tuple[str, ...] = ()  # what sets it apart within its series, time aside
    phase: str = ""  # the time that sets it apart


def stacks_of(frames: Iterable[Frame]) -> list[Stack]:
    distinct = [copies[0] for copies in _grouped(frames, _instance)]
    series = _grouped(distinct, lambda frame: (frame.header["SeriesInstanceUID"], frame.shape))
    parallel = [group for own in series for group in _parallel(own)]
    return [stack for source, group in enumerate(_joined(parallel)) for stack in _split(Stack(group, source))]


def _instance(frame: Frame) -> Hashable:
    header = frame.header
    return header["SOPInstanceUID"] or header, header["InstanceNumber"], frame.index, frame.position


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for one in items:
        groups[key(one)].append(one)
    return list(groups.values())


def _parallel(frames: list[Frame]) -> list[list[Frame]]:
    """Groups of one orientation and pixel size, which scanners round differently from slice to slice."""
    groups: list[list[Frame]] = []
    known = np.empty((0, 8))
    for same in _grouped(frames, lambda frame: frame.orientation + frame.spacing):
        own = np.r_[same[0].orientation, np.log(same[0].spacing)]
        if len(alike := np.flatnonzero(np.abs(known - own).max(axis=1) < 5e-4)):
            groups[alike[0]] += same
        else:
            groups.append(same)
            known = np.r_[known, [own]]
    return groups


def _heights(frames: Sequence[Frame]) -> Array:
    normal = np.cross(*np.reshape(frames[0].orientation, (2, 3)))
    return np.array([frame.position for frame in frames]) @ normal


def _by_place(frames: Sequence[Frame]) -> list[list[Frame]]:
    """The frames at each position, in order along the normal."""
    heights = _heights(frames)
    order = np.argsort(heights, kind="stable")
    starts = np.flatnonzero(np.diff(heights[order]) > _SAME_PLACE_MM) + 1
    return [[frames[index] for index in place] for place in np.split(order, starts)]


def _joined(groups: list[list[Frame]]) -> list[list[Frame]]:
    """Cardiac MR takes a slice a breath-hold, and may file each as a series. A retake replaces its slice."""
    lone = {group[0]: group for group in groups if np.ptp(_heights(group)) <= _SAME_PLACE_MM}
    joined, used = [], set()
    for alike in _grouped(lone, _protocol):
        for firsts in _parallel(alike):
            latest = [max(place, key=partial(_order, ["SeriesNumber"])) for place in _by_place(firsts)]
            if len(latest) >= _FEWEST_JOINED_SERIES and firsts[0].get("FrameOfReferenceUID"):
                joined.append([frame for first in latest for frame in lone[first]])
                used.update(latest)
    return joined + [group for group in groups if group[0] not in used]


def _protocol(frame: Frame) -> Hashable:
    return *map(frame.get, _PROTOCOL), frame.shape, re.sub(r"\d", "", str(frame.get("SeriesDescription")))


def _split(stack: Stack) -> Iterator[Stack]:
    places = _by_place(stack.frames)
    for keyword, word in _DIMENSIONS.items():
        if _tells_apart(keyword, places):
            groups = _grouped(stack.frames, partial(_order, [keyword]))
            for group in sorted(groups, key=lambda group: _order([keyword], group[0])):
                text = f"{word} {shown(group[0].get(keyword))}"
                if keyword in _OF_TIME and not stack.phase:
                    yield from _split(stack._replace(frames=group, phase=text))
                else:
                    yield from _split(stack._replace(frames=group, traits=(*stack.traits, text)))
            return
    repeats = max(map(len, places))
    if repeats == 1 and len(passes := _passes(places)) > 1:
        for number, frames in enumerate(passes, 1):
            yield from _split(stack._replace(frames=frames, traits=(*stack.traits, f"acquisition {number}")))
        return
    if repeats == 1:
        yield stack._replace(frames=[place[0] for place in places])
        return
    for place in places:
        place.sort(key=lambda frame: (_order(["TriggerTime", "InstanceNumber"], frame), frame.index))
    traits = (*stack.traits, stack.phase) if stack.phase else stack.traits
    for turn in range(repeats):
        yield Stack(
            [place[turn] for place in places if turn < len(place)], stack.source, traits, f"phase {turn + 1}"
        )


def _tells_apart(keyword: str, places: list[list[Frame]]) -> bool:
    """Whether the attribute differs between volumes. It may also just vary from slice to slice of one."""
    frames, fullest = [frame for place in places for frame in place], max(places, key=len)
    if len(fullest) > 1 and len({frame.get(keyword) for frame in fullest}) > 1:
        return len({frame.get(keyword) for frame in frames}) <= len(fullest)
    if keyword == "TriggerTime":  # A gated scan takes its slices at times that recur.
        return False
    return _alternate([frozenset(frame.get(keyword) for frame in place) for place in places], places)


def _passes(places: list[list[Frame]]) -> list[list[Frame]]:
    """With no acquisition numbers, a new pass shows where the instance numbers turn back along the body."""
    frames = [place[0] for place in places]
    numbers = [frame.header["InstanceNumber"] for frame in frames]
    if len(frames) < 2 * _FEWEST_IN_PASS or None in numbers or len(set(numbers)) < len(frames):
        return [frames]
    order = np.argsort(numbers)
    steps = np.sign(np.diff(order))
    runs = np.split(order, np.flatnonzero(steps == -np.sign(steps.sum())) + 1)
    run_of = {int(at): number for number, run in enumerate(runs) for at in run}
    gaps = np.diff(_heights(frames))
    is_even = np.ptp(gaps) < gaps.min() / 10  # Then the numbers may just be in another order.
    if is_even or min(map(len, runs)) < _FEWEST_IN_PASS:
        return [frames]
    is_mixed = _alternate([run_of[at] for at in range(len(frames))], places)
    return [[frames[at] for at in run] for run in runs] if is_mixed else [frames]


def _alternate(values: Sequence[Hashable], places: list[list[Frame]]) -> bool:
    """Two passes over the body at different positions alternate. MR interleaves an even stack on purpose."""
    if sum(one != other for one, other in pairwise(values)) <= 3 * (len(set(values)) - 1):
        return False
    steps = np.diff(_heights([place[0] for place in places]))
    is_interleaved = places[0][0].get("Modality") == "MR" and np.ptp(steps) < steps.min() / 10
    return not is_interleaved


def _order(keywords: Sequence[str], frame: Frame) -> tuple[tuple[float, str], ...]:
    values = map(frame.get, keywords)
    return tuple((value, "") if isinstance(value, int | float) else (0, str(value)) for value in values)


def shown(value: object) -> str:
    text = "/".join(map(str, value[2:])) if isinstance(value, tuple) else str(value).removesuffix(".0")
    return " ".join(text.split())[:40]
