"""DICOM series: headers, frames, their sorting into volumes, and pixels."""
