"""Marching cubes for a mask, in plain numpy, so that writing a surface loads no compiler and no VTK.

A cell is a cube of eight voxel centres. Its corner 4·slice + 2·row + column is one bit of its code.
The mesh has a vertex on every edge that joins a voxel inside to one outside.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array

BITS = (4, 2, 1)
EDGES = [(corner, corner | bit) for bit in BITS for corner in range(8) if not corner & bit]
MOST_TRIANGLES = 5
CHUNK = 1 << 18  # voxels at a time, which stay in the cache


class Mesh(NamedTuple):
    vertices: Array  # (n, 3) float32, as voxel indices
    outward: Array  # (n, 3) float32: the step from the voxel inside to the one outside
    neighbours: Array  # (4, n): the vertices next to each
    triangles: Array  # (m, 3), anticlockwise from outside if (slice, row, column) is right-handed


def march(voxels: Array) -> Mesh:
    """The closed surface round what is true in `voxels`. Every edge lies in exactly two triangles."""
    padded = np.pad(voxels, 1)
    cells, codes = _cut_cells(padded)
    following, fans = _tables()
    # The cells that hold a given one of the twelve edges come in the same order as the vertices on
    # those edges. Counting them therefore numbers the vertices, with no search.
    holders = [np.flatnonzero((codes >> a ^ codes >> b) & 1 == 1) for a, b in EDGES]
    starts = np.cumsum([0, *map(len, holders[::4])])
    numbers = np.empty((len(cells), 12), np.int32)
    for edge, held in enumerate(holders):
        numbers[held, edge] = np.arange(starts[edge // 4], starts[edge // 4 + 1])
    neighbours = np.empty((4, starts[-1]), np.intp)
    for edge, held in enumerate(holders):
        own = slice(starts[edge // 4], starts[edge // 4 + 1])
        neighbours[edge % 4, own] = numbers.take(12 * held + following[edge].take(codes.take(held)))

    vertices, outward = np.zeros((2, starts[-1], 3), np.float32)
    for axis, held in enumerate(holders[::4]):
        own = slice(starts[axis], starts[axis + 1])
        vertices[own] = np.transpose(np.unravel_index(cells[held], padded.shape)) - 1
        vertices[own, axis] += 0.5
        outward[own, axis] = np.where(codes[held] & 1, 1, -1)

    triangles = []
    for fan in fans:
        having = np.flatnonzero(fan[:, 0].take(codes) >= 0)
        triangles.append(numbers.take(12 * having[:, None] + fan.take(codes.take(having), axis=0)))
    return Mesh(vertices, outward, neighbours, np.concatenate(triangles))


def _cut_cells(padded: Array) -> tuple[Array, Array]:
    """The flat index of the first corner, and the code, of each cell that the surface passes through."""
    flat = padded.reshape(-1).view(np.uint8)
    row, plane = padded.shape[2], padded.shape[1] * padded.shape[2]
    chunk = max(CHUNK, 4 * plane)
    cells, codes = [], []
    for start in range(0, len(flat) - plane - row - 1, chunk):
        code = flat[start : start + chunk + plane + row + 1]
        for step, weight in ((plane, 16), (row, 4), (1, 2)):
            code = code[:-step] + code[step:] * np.uint8(weight)
        cut = np.flatnonzero(code + np.uint8(1) > 1)  # Neither 0 nor 255.
        cells.append(cut + start)
        codes.append(code[cut])
    return np.concatenate(cells), np.concatenate(codes)


@cache
def _tables() -> tuple[Array, Array]:
    """The edge after each in its polygon (12, codes), and the triangles (MOST_TRIANGLES, codes, 3)."""
    following = np.zeros((12, 256), np.int8)
    fans = np.full((MOST_TRIANGLES, 256, 3), -1, np.int8)
    faces = _faces()
    for code in range(1, 255):
        after, on_saddle = _segments(code, faces)
        following[list(after), code] = list(after.values())
        triangles = []
        while after:
            # A fan from a vertex on a face that is cut twice could lie flat in that face.
            polygon = [min(after, key=on_saddle.count)]
            while (edge := after.pop(polygon[-1])) != polygon[0]:
                polygon.append(edge)
            triangles += [(polygon[0], *polygon[at : at + 2]) for at in range(1, len(polygon) - 1)]
        fans[: len(triangles), code] = triangles
    return following, fans


def _faces() -> list[list[tuple[int, int, int]]]:
    """Each face's sides as (from corner, to corner, edge), anticlockwise from outside the cell."""
    faces = []
    for axis, bit in enumerate(BITS):
        u, v = BITS[axis - 2], BITS[axis - 1]
        for ring in ([0, v, u | v, u], [bit, bit | u, bit | u | v, bit | v]):
            sides = zip(ring, ring[1:] + ring[:1], strict=True)
            faces.append([(a, b, EDGES.index((min(a, b), max(a, b)))) for a, b in sides])
    return faces


def _segments(code: int, faces: list[list[tuple[int, int, int]]]) -> tuple[dict[int, int], list[int]]:
    """The surface's trace on a cell's faces as {edge: next edge}, and the edges of faces cut twice."""
    after, on_saddle = {}, []
    for face in faces:
        cuts = [(edge, code >> b & 1) for a, b, edge in face if (code >> a ^ code >> b) & 1]
        # Each segment cuts off outside corners, so voxels that touch diagonally stay joined.
        after.update({edge: cuts[at - 1][0] for at, (edge, enters) in enumerate(cuts) if enters})
        if len(cuts) == 4:
            on_saddle += [edge for edge, _ in cuts]
    return after, on_saddle
