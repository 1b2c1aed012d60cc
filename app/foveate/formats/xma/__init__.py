"""XMALab's project file: a zip of project.xml and small tables."""

ENDING = ".xma"
