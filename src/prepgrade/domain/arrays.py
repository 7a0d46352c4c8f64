"""Array aliases, and the one coordinate convention.

Plan coordinates are as in a picture of the occlusal surface: x runs right, y runs down, and height z comes toward the
viewer. Points are rows of (x, y) or (x, y, z). Grids are indexed [y, x], with whole numbers at cell centres.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# OpenCV, SciPy and NumPy disagree on the dtypes that they declare, so the aliases name intent only.
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
Pixels: TypeAlias = NDArray[Any]
