"""What the user can choose about segmenting files. It is light to import, and can be sent to a worker."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from foveate.errors import InputError
from foveate.study.organs.entry import plain_name

if TYPE_CHECKING:
    from foveate.organs.model import OrganModel


@dataclass(frozen=True)
class SegmentOptions:
    model: Path | None = None  # None for the shipped models
    district: str | None = None  # to use without recognising it
    volume: int | None = None  # see `read_scan`
    spacing: tuple[float, float, float] | None = None
    labels: str = ".nii.gz"  # one of LABEL_FORMATS
    surfaces: str | None = ".stl"  # one of SURFACE_FORMATS, or None for no surfaces
    _: KW_ONLY
    organs: tuple[str, ...] = ()  # only these; by default all that the scan can hold
    cine: bool = False  # every phase of the cine that `volume` belongs to, or of the only one
    study: bool = False  # also save a study, to review in the window
    report: bool = False  # also write the PDF

    def load_model(self) -> OrganModel:
        """Raises InputError if the model lacks the body region or one of the organs."""
        from foveate.formats.model import read_model, shipped_model

        model = read_model(self.model) if self.model else shipped_model()
        if self.district:
            model.district(self.district)
        self.organs_in(model)
        return model

    def organs_in(self, model: OrganModel) -> list[str] | None:
        """The organs as the model spells them; None for all."""
        regions = [model.district(self.district)] if self.district else model.districts
        known = {plain_name(name): name for region in regions for name in region.organs}
        for name in self.organs:
            if plain_name(name) not in known:
                raise InputError(f"The model has no organ {name!r}; it knows {', '.join(known.values())}")
        return [known[plain_name(name)] for name in self.organs] or None

    def model_files(self) -> list[Path]:
        shipped = Path(str(resources.files("foveate_resources"))) / "models"
        return [self.model] if self.model else sorted(shipped.glob("*.fovmodel"))
