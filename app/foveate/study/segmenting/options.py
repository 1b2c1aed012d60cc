"""What the user can choose about segmenting files. It is light to import, and can be sent to a worker."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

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

    def load_model(self) -> OrganModel:
        """Raises InputError if the model lacks the district."""
        from foveate.formats.model import read_model, shipped_model

        model = read_model(self.model) if self.model else shipped_model()
        if self.district:
            model.district(self.district)
        return model

    def model_files(self) -> list[Path]:
        shipped = Path(str(resources.files("foveate_resources"))) / "models"
        return [self.model] if self.model else sorted(shipped.glob("*.fovmodel"))
