"""Videos, streamed from disk: movie files, Phantom cine, TIFF, image folders and DICOM."""
