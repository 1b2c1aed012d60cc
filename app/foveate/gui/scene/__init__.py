"""3D pictures. VTK draws them in a process of its own, and the window paints the pixels."""
