"""The process that draws. It answers each pickled request on its input with one on its output."""

import os
import pickle
import sys
from contextlib import suppress

import numpy as np
import vtkmodules.vtkRenderingOpenGL2  # noqa: F401  (registers the OpenGL classes)
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkUnsignedCharArray
from vtkmodules.vtkRenderingCore import vtkActor, vtkCellPicker, vtkRenderer, vtkRenderWindow

from foveate.arrays import Array
from foveate.gui.scene.actors import make_actor
from foveate.gui.scene.shapes import Shape, Viewpoint


class Stage:
    def __init__(self) -> None:
        self._actors: dict[int, vtkActor] = {}
        self._renderer, self._window = vtkRenderer(), vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)  # Several times faster on software OpenGL.
        self._window.AddRenderer(self._renderer)
        self._renderer.GetActiveCamera().ParallelProjectionOn()

    def arrange(self, shapes: dict[int, Shape | None], viewpoint: Viewpoint, size: tuple[int, int]) -> None:
        """Show exactly `shapes`. None stands for the one that was sent before under that number."""
        for number in self._actors.keys() - shapes.keys():
            self._renderer.RemoveActor(self._actors.pop(number))
        for number, shape in shapes.items():
            if shape is not None:
                self._actors[number] = make_actor(shape)
                self._renderer.AddActor(self._actors[number])
        self._window.SetSize(*size)
        camera = self._renderer.GetActiveCamera()
        camera.SetFocalPoint(*viewpoint.centre)
        camera.SetPosition(*viewpoint.centre + viewpoint.axes[2] * viewpoint.radius * 1000)
        camera.SetViewUp(*viewpoint.axes[1])
        camera.SetParallelScale(size[1] / 2 / viewpoint.scale(size))
        self._renderer.ResetCameraClippingRange()

    def draw(self, background: tuple[int, int, int]) -> Array:
        self._renderer.SetBackground(*np.divide(background, 255))
        self._window.Render()
        width, height = self._window.GetSize()
        pixels = vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 0, pixels, 0)
        return vtk_to_numpy(pixels).reshape(height, width, 3)[::-1].copy()

    def pick(self, position: tuple[float, float]) -> tuple[int, Array] | None:
        picker = vtkCellPicker()
        picker.SetTolerance(0.0005)
        picker.Pick(position[0], self._window.GetSize()[1] - position[1], 0, self._renderer)
        hit = next((number for number, actor in self._actors.items() if actor is picker.GetActor()), None)
        return None if hit is None else (hit, np.array(picker.GetPickPosition()))


def serve() -> None:
    with os.fdopen(os.dup(1), "wb") as answers, suppress(EOFError):
        os.dup2(2, 1)  # What a graphics driver prints must not get into the answers.
        stage = Stage()
        while True:
            scene, question, argument = pickle.load(sys.stdin.buffer)
            stage.arrange(*scene)
            pickle.dump(getattr(stage, question)(argument), answers)
            answers.flush()


if __name__ == "__main__":
    serve()
