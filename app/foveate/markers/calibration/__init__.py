"""Before tracking: undistortion, calibration from pictures of an object, and pose refinement."""
