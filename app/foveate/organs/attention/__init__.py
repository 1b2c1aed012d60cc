"""The stages that find an organ: retina, attention focuser, fovea and region finder."""
