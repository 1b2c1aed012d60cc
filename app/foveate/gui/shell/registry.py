"""Where each workspace's class is, so that it can be named without being loaded."""

WORKSPACES = {
    "markers": "foveate.gui.markers.workspace:MarkersWorkspace",
    "organs": "foveate.gui.organs.workspace:OrgansWorkspace",
}
