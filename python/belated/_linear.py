"""`LinearModel`. Calls for one example are the native base's, so that nothing slows them."""

from __future__ import annotations

import functools
import os
import sys
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from belated._examples import as_list, as_many
from belated._frames.base import same_name
from belated._native import Linear
from belated.errors import BelatedWarning, DataError, OptionError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from belated._progress import Progress


class Score(NamedTuple):
    """The mean loss of the predictions as issued, over the labels that have come."""

    labels: int
    weight: float
    loss: float | None
    base_rate_loss: float | None


class Regret(NamedTuple):
    """Our total loss exceeds the present weights' by at most `regret`, and `regret <= bound`."""

    regret: float
    bound: float | None
    measured: float | None


class LinearModel(Linear):
    """A sparse linear or logistic model: predict now under an id, and give the label later.

    It needs no step size and no scaling. A number is the value of its feature, and a string or a
    boolean is a category. It is also a classifier or regressor for river.

    Args:
        loss: squared (the default), absolute, pinball or logistic.
        quantile: The level of the pinball loss.
        interactions: Pairs of keys or columns whose products are features too: ("user", "ad"),
            "user:ad", "user:*", or "all".
        l1: Adds this times the sum of the weights' sizes to the total loss.
        l2: Adds this times half the sum of their squares.
        bits: Features are hashed to 2**bits weights; 20 by default.
        expire_after: Give up on a label after this many further examples.
        negative_after: Count the example as labelled 0 then, instead. A label that comes sooner
            is also learned from only then, or the positives would outrun the negatives.
        categorical: Keys or columns whose numbers are categories.
        ignore: Keys or columns that are not features.
        method: auto (the default), or the plain ftrl or omd, which take `alpha` and `radius`.

    Examples:
        >>> model = belated.LinearModel(loss="logistic")
        >>> model.predict({"page": "basket", "price": 30.0}, id="visit-1")
        0.5
        >>> model.predict({"page": "blog"}, id="visit-2")
        0.5
        >>> model.learn("visit-2", False)
        >>> model.learn("visit-1", True)
        >>> model.predict({"page": "basket", "price": 25.0}) > model.predict({"page": "blog"})
        True
        >>> model.score().labels
        2
    """

    __slots__ = ()
    __module__ = "belated"
    # river asks this of every model.
    _supervised = True

    def __new__(
        cls,
        loss: str | None = None,
        *,
        quantile: float | None = None,
        interactions: str | Sequence[str | tuple[str, str]] = (),
        l1: float | None = None,
        l2: float | None = None,
        bits: int | None = None,
        expire_after: int | None = None,
        negative_after: int | None = None,
        categorical: str | Sequence[str] | None = None,
        ignore: str | Sequence[str] | None = None,
        method: str | None = None,
        alpha: float | None = None,
        radius: float | None = None,
    ) -> LinearModel:
        options = {k: v for k, v in locals().items() if k not in ("cls", "__class__")}
        pairs = [interactions] if isinstance(interactions, str) else interactions
        options["interactions"] = [
            it if isinstance(it, str) else ":".join(map(str, it)) for it in pairs
        ]
        return super().__new__(cls, options)

    def predict_many(
        self, X: Any, ids: Any = None, *, progress: Progress = None
    ) -> NDArray[np.float64]:
        """Predicts each row in turn.

        Args:
            X: A pandas, polars or pyarrow frame, a scipy sparse matrix, an array or a list of
                dicts. A frame's `y` (else `label`), `id` (else `unique_id`), `cutoff`, `ds` and
                `as_of` are never features.
            ids: An id for each row, or the name of their column. Without it no row is kept. A row
                whose id is pending already is predicted, warned of, and not kept.
        """
        many, [ids] = as_many(X, ids)
        ids = None if ids is None else as_list(ids)
        predictions, repeated = self._predict_many(many, ids, progress)
        _warn(ids, repeated, "pending already, so their rows were only predicted")
        return predictions

    def learn_many(self, ids: Any, y: ArrayLike, weights: ArrayLike | None = None) -> None:
        """Gives the label of each id in turn; NaN is none.

        An id that is unknown, labelled already or expired is warned of, and changes nothing.
        """
        ids = as_list(ids)
        unknown = self._learn_many(ids, y, weights)
        _warn(ids, unknown, "unknown, labelled already or expired, so their labels were ignored")

    def replay(
        self,
        X: Any,
        y: ArrayLike | str,
        *,
        delay: ArrayLike | None = None,
        weights: ArrayLike | str | None = None,
        progress: Progress = None,
    ) -> NDArray[np.float64]:
        """Predicts each row, and learns its label after `delay` further rows, as `belated learn`.

        `y` and `weights` may name columns, and `delay` may differ by row. Labels that are still
        outstanding after the last row are learned then, unless `negative_after` still holds them.
        """
        import numpy as np

        from belated._arrays import require_aligned

        given = [it for it in (y, weights) if isinstance(it, str)]
        many, [y, weights] = as_many(X, y, weights)
        require_aligned(X, y, "y")
        require_aligned(X, weights, "weights")
        columns = getattr(many, "names", None)
        names = [*(columns or ()), *getattr(getattr(X, "index", None), "names", ())]
        for name in self._named_columns() if columns else ():
            if not any(same_name(name, it) for it in [*names, *given]):
                warnings.warn(f"X has no column {name!r}", BelatedWarning, stacklevel=2)
        if isinstance(many, list) and len(many) > 1:
            for key in {"y", "label"} & many[0].keys() - set(self._named_columns()):
                if all(x.get(key) == label for x, label in zip(many, as_list(y), strict=False)):
                    raise DataError(f"the examples hold their labels as {key!r}; remove that key")
        if delay is None and any(same_name(it, "cutoff") for it in names):
            raise OptionError("X has cutoffs, which replay does not read; give each row's delay=")
        delays = np.asarray(0 if delay is None else delay).ravel()
        if delays.dtype.kind not in "iu" or not ((delays >= 0) & (delays < 2**32)).all():
            raise OptionError("delay must be a whole number of rows from 0, or one for each row")
        return self._replay(many, y, weights, delays.tolist(), progress)

    def score(self) -> Score:
        """The progressive loss, beside that of the best constant known at each prediction."""
        return Score(*self._score())

    def certificate(self) -> Regret:
        """The regret to the present weights, had they been known from the start, and its bound."""
        return Regret(*self._certificate())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> LinearModel:
        """Reads what `save` or `belated learn --state` wrote."""
        model = cls()
        model._load(path)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), self.__getstate__()

    def __repr__(self) -> str:
        return f"<LinearModel {self.loss}: {self.score().labels} labels, {self.pending} pending>"

    # river tells a classifier from a regressor by `isinstance`, which asks this. Importing river to
    # inherit from it would cost every other user a second.
    @property  # type: ignore[misc]
    def __class__(self) -> type[LinearModel]:
        river = sys.modules.get("river.base")
        role = getattr(river, "Classifier" if self.loss == "logistic" else "Regressor", None)
        own: Any = type(self)
        return type(self) if role is None else _registered(own, role)


@functools.cache
def _registered(own: type, role: Any) -> type[LinearModel]:
    twin = type(own.__name__, (own,), {"__slots__": ()})
    role.register(twin)
    return twin


def _warn(ids: Any, positions: list[int], problem: str) -> None:
    if positions:
        message = f"{len(positions)} of the ids were {problem}; the first is {ids[positions[0]]!r}"
        warnings.warn(message, BelatedWarning, stacklevel=3)
