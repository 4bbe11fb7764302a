"""A loss of the caller's own."""

from collections.abc import Callable
from typing import NamedTuple


class Loss(NamedTuple):
    """How `combine` scores a point forecast. Certificates need it to be convex in the forecast.

    Attributes:
        value: The loss of `(forecast, actual)`.
        slope: Its derivative in the forecast, or any subgradient.

    Examples:
        A shortage costs three times what a surplus does:

        >>> shortage = belated.Loss(
        ...     value=lambda forecast, actual: max(forecast - actual, 3 * (actual - forecast)),
        ...     slope=lambda forecast, actual: -3 if forecast < actual else 1,
        ... )
        >>> result = belated.combine([[9, 11]] * 10, y=[12] * 10, delay=0, loss=shortage)
        >>> result.summary["loss"]
        'custom'
    """

    value: Callable[[float, float], float]
    slope: Callable[[float, float], float]
