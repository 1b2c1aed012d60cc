"""What a run says of each organ besides its outline."""

from dataclasses import dataclass
from typing import Literal

from foveate.errors import InputError


@dataclass(frozen=True)
class Finding:
    state: Literal["whole", "partial", "absent"] = "whole"
    doubt: str = ""  # why the result is implausible; empty if it is not
    quality: float | None = None  # the Dice to expect of the outline; None where the model cannot say
    region: str = ""  # the body region whose networks outlined it
    within: str = ""  # the organ that holds this one, if it is a nested part


class UnknownDistrict(InputError):
    """The scan is unlike everything that the model has learnt."""

    def __init__(self, scan: str, districts: list[str], seen: str = "") -> None:
        super().__init__(scan, districts, seen)
        self.scan, self.districts, self.seen = scan, districts, seen

    def __str__(self) -> str:
        return (
            f"{self.scan}: is unlike the body regions that the model knows ({', '.join(self.districts)}). "
            f"{self.seen}{' ' * bool(self.seen)}Train a model for it with `foveate train` or by outlining a "
            "few slices in the window, or name a region to use all the same"
        )
