"""What the compiled loops of centring and tracking share. numba's own algebra would load scipy."""

from numba import njit

from foveate.arrays import Array

compiled = njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")


@compiled
def invert(matrix: Array) -> None:
    """Invert a positive definite matrix in place."""
    size = len(matrix)
    for k in range(size):
        pivot = 1 / max(matrix[k, k], 1e-14)
        matrix[k, k] = 1.0
        for j in range(size):
            matrix[k, j] *= pivot
        for i in range(size):
            if i != k:
                factor = matrix[i, k]
                matrix[i, k] = 0.0
                for j in range(size):
                    matrix[i, j] -= factor * matrix[k, j]


@compiled
def dot(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@compiled
def rank(indices: Array, keys: Array, count: int, index: int, key: float) -> int:
    """Put `index` among the `count` entries with the smallest keys so far. Returns the new count."""
    if count == len(keys) and key >= keys[-1]:
        return count
    at = min(count, len(keys) - 1)
    while at and keys[at - 1] > key:
        indices[at], keys[at] = indices[at - 1], keys[at - 1]
        at -= 1
    indices[at], keys[at] = index, key
    return min(count + 1, len(keys))
