"""Combine forecasts and train online models when the truth arrives late.

`combine` takes a frame of forecasts, and `Learner` takes gradients. Each shows a proved bound on
its regret beside its result.
"""

# Nothing here imports numpy or a dataframe library, so that the command starts at once.
from belated import spark, theory
from belated._combine import combine
from belated._hub import HubResult, hub
from belated._linear import LinearModel
from belated._live import Combiner, Explanation
from belated._loss import Loss
from belated._native import Certificate, Learner, Ticket, __version__
from belated._replay import Replay, replay
from belated._result import Result
from belated._simulate import Simulation, simulate
from belated.errors import (
    BelatedError,
    BelatedWarning,
    DataError,
    OptionError,
    StateError,
    TicketError,
)

__all__ = [
    "BelatedError",
    "BelatedWarning",
    "Certificate",
    "Combiner",
    "DataError",
    "Explanation",
    "HubResult",
    "Learner",
    "LinearModel",
    "Loss",
    "OptionError",
    "Replay",
    "Result",
    "Simulation",
    "StateError",
    "Ticket",
    "TicketError",
    "__version__",
    "combine",
    "hub",
    "replay",
    "simulate",
    "spark",
    "theory",
]
