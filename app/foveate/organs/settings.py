"""What the user can choose about a training."""

from dataclasses import dataclass

from foveate.errors import InputError

PRESETS = ("default", "paper")
WIDTHS = (16, 32, 48)
LONGEST_BUDGET = 24 * 3600


@dataclass(frozen=True)
class TrainingSettings:
    """`budget` is about the seconds that each district takes on two cores. It is turned into a
    number of steps, so a seed repeats its result however fast the machine is."""

    preset: str = "default"
    budget: float = 60.0
    width: int = 16  # channels at the finest level of the default networks
    seed: int = 0
    credit: str = ""  # whose scans and labels these are
    caveats: str = ""  # where the model should not be trusted
    any_contrast: bool = False  # also learn MR scans redrawn in other contrasts
    keep_outliers: bool = False  # also learn from the scans whose labels disagree with the rest

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise InputError(f"The preset is one of {', '.join(PRESETS)}, not {self.preset!r}")
        if not 0 < self.budget <= LONGEST_BUDGET:
            raise InputError(f"The training budget is above 0 and at most {LONGEST_BUDGET} seconds")
        if self.width not in WIDTHS:
            raise InputError(f"The network's width is one of {', '.join(map(str, WIDTHS))}")
