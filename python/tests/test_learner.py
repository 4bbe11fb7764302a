import copy
import gc
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest

import belated
from belated import theory

GRADIENTS = np.random.default_rng(0).uniform(-1, 1, (60, 3))
LEARNERS = [
    *[(name, {}) for name in ("dorm", "dorm+", "dub", "mlpoly", "boa", "fixed-share")],
    ("adahedged", {"hint": "learned", "discount": 0.9}),
    ("dorm+:pool", {}),
    ("ftrl", {"geometry": "box", "lower": 0, "upper": [1, 2, 3], "lambda_": 5}),
    ("omd", {"geometry": "ball", "radius": 2, "step": 0.1}),
]


def by_hand(learner, gradients, delay):
    rounds = []
    for t in range(len(gradients) + delay):
        if t < len(gradients):
            rounds.append(learner.play())
        if t >= delay:
            learner.feedback(rounds[t - delay][0], gradients[t - delay])
    return np.array([play for _, play in rounds])


class Smoothed:
    def __init__(self):
        self.mean = np.zeros(3)

    def __call__(self, outstanding):
        return outstanding * self.mean

    def arrived(self, _round, gradient):
        self.mean += 0.3 * (gradient - self.mean)


class Latest(Smoothed):
    def arrived(self, _round, gradient):
        self.mean = gradient


@pytest.mark.parametrize(("name", "options"), LEARNERS)
def test_replay_equals_playing_by_hand(name, options):
    ours, theirs = (belated.Learner(name, dim=3, **options) for _ in range(2))
    run = belated.replay(ours, np.asfortranarray(GRADIENTS), delay=4, checkpoints=6)
    np.testing.assert_array_equal(run.plays, by_hand(theirs, np.asfortranarray(GRADIENTS), 4))
    assert run.certificate == ours.certificate() == theirs.certificate()
    assert run.curve["round"].tolist() == [10, 20, 30, 40, 50, 60]
    assert run.curve["regret"][-1] == run.certificate.regret


@pytest.mark.parametrize(("name", "options"), [*LEARNERS, ("dorm+", {"hint": Smoothed()})])
def test_a_pickle_resumes_exactly(name, options):
    learner = belated.Learner(name, dim=3, **options)
    belated.replay(learner, GRADIENTS[:30], delay=2)
    saved = (learner, learner.play()[0])
    plays = []
    for each, ticket in (pickle.loads(pickle.dumps(saved)), copy.deepcopy(saved), saved):
        each.feedback(ticket, GRADIENTS[30])
        plays.append(belated.replay(each, GRADIENTS[31:], delay=2).plays.tolist())
    assert plays[0] == plays[1] == plays[2]


def test_a_pickle_holds_infinities():
    learner = belated.Learner("omd", dim=3, geometry="unconstrained", step=0.1)
    run = belated.replay(learner, GRADIENTS, delay=1, comparator=[1, 2, 3])
    learner, run = pickle.loads(pickle.dumps((learner, run)))
    assert learner.certificate([1, 2, 3]) == run.certificate


def test_the_first_format_still_loads():
    learner, ticket = pickle.loads((Path(__file__).parent / "data/learner-1.pickle").read_bytes())
    learner.feedback(ticket, [0.5, 1.0])
    assert learner.certificate().regret == 0.75


def test_foreign_bytes_are_refused():
    restore, (state,), _ = belated.Learner("dorm", dim=2).__reduce__()
    for given, message in [
        (b"", "not the state of a Learner"),
        (b"something else entirely", "not the state of a Learner"),
        (state.replace(b"Learner\x01", b"Learner\x09"), "saved by a later version"),
        (state[:-1], "damaged"),
        (state[:-1] + bytes([state[-1] ^ 1]), "damaged"),
    ]:
        with pytest.raises(belated.StateError, match=message):
            restore(given)


def test_a_callable_hint_can_do_what_a_built_in_one_does():
    delays = np.random.default_rng(1).integers(0, 9, len(GRADIENTS))
    ours, theirs = (belated.Learner("adahedged", 3, hint=it) for it in (Latest(), "recent"))
    runs = [belated.replay(it, GRADIENTS, delays) for it in (ours, theirs)]
    np.testing.assert_array_equal(runs[0].plays, runs[1].plays)
    np.testing.assert_array_equal(by_hand(ours, GRADIENTS, 3), by_hand(theirs, GRADIENTS, 3))


def test_a_hint_may_refer_to_its_learner():
    hint = Smoothed()
    hint.learner = belated.Learner("dorm", 3, hint=hint)
    twin = pickle.loads(pickle.dumps(hint.learner))
    assert twin.hint.learner is twin
    hint = weakref.ref(hint)
    gc.collect()
    assert hint() is None


def test_gradients_may_be_a_function_of_the_play():
    learner = belated.Learner("omd", dim=2, geometry="ball", step=0.05)
    run = belated.replay(learner, lambda t, x: x - [3, 4], delay=5, rounds=300)
    np.testing.assert_allclose(run.plays[-1], [0.6, 0.8])
    assert run.certificate.regret <= run.certificate.bound


def test_a_failed_replay_changes_nothing():
    learner = belated.Learner("dorm+", dim=3)
    with pytest.raises(ZeroDivisionError):
        belated.replay(learner, lambda t, x: x * (1 / (5 - t)), delay=0, rounds=10**15)
    with pytest.raises(belated.DataError, match="row 60") as refusal:
        belated.replay(learner, [*GRADIENTS, [0, np.nan, 0]], delay=0)
    assert refusal.value.position == 60
    for gradients, delay in [(GRADIENTS.T, 0), (GRADIENTS, -1), (GRADIENTS, 0.5), (GRADIENTS, [1])]:
        with pytest.raises(belated.DataError):
            belated.replay(learner, gradients, delay)
    assert learner.rounds == 0


def test_lost_rounds_stay_open():
    learner = belated.Learner("dorm", dim=3)
    run = belated.replay(learner, GRADIENTS[:4], delay=[None, 0, np.inf, 7])
    assert [ticket.round for ticket in run.lost] == [1, 3]
    learner.close(run.lost[0])
    assert [learner.is_open(ticket) for ticket in run.lost] == [False, True]


def test_revisions_and_sleeping_experts():
    learner = belated.Learner("dorm+", dim=3)
    ticket, weights = learner.play(confidence=[True, False, True])
    assert weights.tolist() == [0.5, 0, 0.5]
    learner.feedback(ticket, [1, 0, 0], provisional=True)
    learner.revise(ticket, [0, 0, 4])
    assert learner.certificate([1, 0, 0]).regret == 2


def test_bad_feedback_is_refused():
    learner = belated.Learner("dorm+", dim=2)
    ticket, _ = learner.play()
    masked = np.ma.array([1.0, 2.0], mask=[0, 1])
    for gradient in ([1], [[1, 2]], [1, None], "12", [1j, 1], masked):
        with pytest.raises(belated.DataError):
            learner.feedback(ticket, gradient)
    with pytest.raises(belated.TicketError, match="another learner"):
        learner.feedback(belated.Learner("dorm+", dim=2).play()[0], [1, 2])
    learner.feedback(ticket, [1, 2])
    with pytest.raises(belated.TicketError, match="not open"):
        learner.feedback(ticket, [1, 2])


@pytest.mark.parametrize(
    "options", [{"dim": 0}, {"dim": 2**62}, {"dim": None}, {"step": 1}, {"speed": 1}, {"hint": 3}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(belated.OptionError):
        belated.Learner("dorm", **{"dim": 2, **options})


def test_repr():
    learner = belated.Learner("omd", dim=2, geometry="ball", step=0.1)
    learner.play()
    assert (
        repr(learner)
        == "<Learner 'omd', dim=2, geometry='ball', step=0.1: 1 played, 1 outstanding>"
    )


def test_the_bounds_hold_for_the_learners():
    ball, u = pickle.loads(pickle.dumps(theory.Geometry("ball", 3, radius=2))), [2, 0, 0]
    hints, bounds = theory.hints_for_delay(GRADIENTS, 3), ball.delay_bounds(GRADIENTS, 3, 4, u)
    for name, limits in {
        "omd": [bounds["equation_2"], *ball.theorem_1(GRADIENTS, hints, 4, u).values()],
        "ftrl": [bounds["equation_3"], bounds["quadratic"], ball.theorem_4(GRADIENTS, hints, 4, u)],
    }.items():
        learner = belated.Learner(name, 3, geometry="ball", radius=2, lambda_=4)
        plays = belated.replay(learner, GRADIENTS, 3).plays
        np.testing.assert_allclose(getattr(ball, name)(GRADIENTS, hints, 4), plays, atol=1e-12)
        regret = theory.regret(GRADIENTS, plays, u)
        assert regret == pytest.approx(learner.certificate(u).regret)
        assert regret <= min(*limits, ball.any_plays_bound(GRADIENTS, plays, 4, u))
    assert ball.missing_rounds(3, ball.dual_norm([0, 3, 4])) == 3 * 5 * ball.diameter == 60

    learner = belated.Learner("adahedged", 3, geometry="ball", radius=2)
    belated.replay(learner, GRADIENTS, 3)
    gap = ball.gap_bounds(learner, GRADIENTS, peak=4, kappa=ball.diameter)
    assert 0 < gap["gap"] <= min(gap["in_order"], gap["any_order"])


def test_replay_asks_for_a_learner():
    with pytest.raises(TypeError, match=r"such as Learner\("):
        belated.replay("dorm+", [[0.0, 1.0]], delay=0)
