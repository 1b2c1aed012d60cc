"""Scans in and out: DICOM, NIfTI, NRRD, MetaImage and TIFF stacks."""
