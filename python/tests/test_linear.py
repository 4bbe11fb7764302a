import copy
import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import belated
from belated import LinearModel

DELAY = 9


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    city, price = rng.integers(0, 3, 400), rng.lognormal(8, 1, 400).round(2)
    return pd.DataFrame(
        {
            "city": np.array(["Oslo", "Lima", "Pune"])[city],
            "member": rng.random(400) < 0.5,
            "price": np.where(rng.random(400) < 0.1, np.nan, price),
            "y": rng.logistic(size=400) < 2 * (city - 1),
        }
    )


def dicts(frame):
    return frame.drop(columns="y").to_dict("records")


def by_id(rows, labels, model=None, between=lambda model: model):
    model, predictions = model or LinearModel("logistic"), []
    for at, x in enumerate(rows):
        predictions.append(model.predict(x, id=at))
        if at >= DELAY:
            model.learn(str(at - DELAY), labels[at - DELAY])
        model = between(model)
    return predictions


def test_dicts_frames_and_the_command_agree(visits, python, tmp_path):
    options = {"loss": "logistic", "interactions": [("city", "price")]}
    expected = by_id(dicts(visits), visits.y, LinearModel(**options))
    assert np.corrcoef(expected, visits.y)[0, 1] > 0.4
    arrow = pa.Table.from_pandas(visits)
    frames = [visits, visits.astype({"price": object}), arrow, pl.from_arrow(arrow).lazy()]
    for frame in frames:
        assert LinearModel(**options).replay(frame, "y", delay=DELAY).tolist() == expected
    assert LinearModel(**options).replay(dicts(visits), visits.y, delay=DELAY).tolist() == expected

    pl.from_arrow(arrow).write_parquet(tmp_path / "in.parquet")
    flags = f"--loss logistic --interactions city:price --delay {DELAY} -o -".split()
    state = tmp_path / "state"
    printed = python("-m", "belated", "learn", tmp_path / "in.parquet", *flags, "--state", state)
    assert list(map(float, printed.split())) == expected
    assert LinearModel.load(state).score().labels == len(visits) - DELAY - 1


def test_matrices_agree_with_their_rows():
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(200, 6)) * (rng.random((200, 6)) < 0.5)
    y, sparse = dense @ np.arange(6), scipy.sparse.csr_matrix(dense)
    expected = by_id([dict(enumerate(row)) for row in dense], y, LinearModel())
    for matrix in (dense, sparse, scipy.sparse.coo_array(dense), pd.DataFrame(dense)):
        assert LinearModel().replay(matrix, y, delay=np.full(200, DELAY)).tolist() == expected
    for rows in (dense, sparse):
        assert by_id(rows, y, LinearModel()) == expected


def test_every_type_of_key_and_value_is_read_alike():
    class Text(str):
        pass

    model = LinearModel()
    plain = {"a": 2.5, "b": 3, 7: 1.0, -1: 2.0, 10**9: 1.0, "größe": "süß", "c": "NA", "d": 2**70}
    boxed = {Text(k): Text(v) if isinstance(v, str) else np.float64(v) for k, v in plain.items()}
    for y in range(20):
        model.learn_one(plain if y % 2 else {}, y % 2)
    assert model.predict(plain) == model.predict(boxed) > model.predict({"a": 2.5})
    with pytest.raises(UnicodeError):
        model.predict({"a": "\ud800"})


def test_a_value_that_empties_its_dict_ends_the_example():
    class Number:
        def __float__(self):
            x.clear()
            return 1.0

    x = {f"key {at}": Number() for at in range(3)}
    assert LinearModel().predict(x) == 0


def test_the_weights_give_the_prediction_and_the_score_is_as_issued(visits):
    model = LinearModel("logistic")
    issued = model.replay(visits, "y", delay=DELAY)
    margin = model.intercept + model.weight("city", "Lima") + model.weight("member", True)
    margin += 900 * model.weight("price")
    found = model.predict({"city": "Lima", "member": True, "price": 900, "new": 1, "none": None})
    assert found == pytest.approx(1 / (1 + math.exp(-margin)))
    score, certificate = model.score(), model.certificate()
    assert score.loss == pytest.approx(-np.log(np.where(visits.y, issued, 1 - issued)).mean())
    assert score.loss < score.base_rate_loss
    assert certificate.regret <= certificate.bound


def test_a_pickle_or_a_file_resumes_exactly(visits, tmp_path):
    def through_file(model):
        model.save(tmp_path / "model")
        return LinearModel.load(tmp_path / "model")

    rows = dicts(visits)[:30]
    for between in (lambda it: pickle.loads(pickle.dumps(it)), copy.deepcopy, through_file):
        assert by_id(rows, visits.y, between=between) == by_id(rows, visits.y)


def test_a_refused_call_changes_nothing(visits):
    model = LinearModel("logistic")
    model.predict_many(visits[:3], ["a", "b", "c"])
    model.learn("a", -1)
    before = pickle.dumps(model)
    for error, call in [
        (belated.TicketError, lambda: model.learn("a", 1)),
        (belated.TicketError, lambda: model.forget("nobody")),
        (belated.TicketError, lambda: model.predict({"new": 1}, id="b")),
        (belated.DataError, lambda: model.learn("b", 2)),
        (belated.DataError, lambda: model.learn_many(["b", "c"], [1, 2])),
        (belated.DataError, lambda: model.learn_many(["b", None], [1, 1])),
        (belated.DataError, lambda: model.predict({"price": math.inf}, id="d")),
        (belated.DataError, lambda: model.predict_many(visits[:3], ["d"])),
        (belated.DataError, lambda: model.predict(np.ones((2, 2)))),
        (belated.OptionError, lambda: model.replay(visits, "y", delay=-1)),
        (belated.OptionError, lambda: model.replay(visits.assign(cutoff=1), "y")),
        (TypeError, lambda: model.predict({"tags": ["a"]}, id="d")),
    ]:
        with pytest.raises(error):
            call()
    with pytest.warns(belated.BelatedWarning, match="2 of the ids .* the first is 'a'"):
        model.learn_many(["a", "z", "b"], [1, 1, np.nan])
    assert pickle.dumps(model) == before


def test_windows_close_after_so_many_examples():
    for option, labels in [("expire_after", 1), ("negative_after", 7)]:
        model = LinearModel("logistic", **{option: 2})
        model.predict_many({"user": np.arange(10), "size": np.ones(10)}, "user")
        assert [at for at in range(10) if model.is_pending(at)] == [7, 8, 9]
        model.learn(7, True)
        assert (model.score().labels, model.weight("user")) == (labels, 0)


def test_quick_positives_do_not_outrun_the_negatives():
    model, predictions = LinearModel("logistic", negative_after=500), []
    for visit in range(2000):
        predictions.append(model.predict({"campaign": str(visit // 500)}, id=visit))
        if visit % 20 == 0:
            model.learn(visit, True)
            with pytest.raises(belated.TicketError):
                model.learn(visit, True)
    assert np.mean(predictions[:500]) == 0.5
    assert np.mean(predictions[1000:]) == pytest.approx(0.05, abs=0.02)


def test_boxed_numbers_and_flags_are_read_as_plain_ones():
    size, flag = [1.5, 2.0, None, 4.25] * 20, [True, False, False, None] * 20
    y = [3.0, 1.0, 0.0, 5.0] * 20
    expected = LinearModel().replay(pl.DataFrame({"size": size, "flag": flag}), y).tolist()
    for given in [
        {"size": size, "flag": flag},
        pd.DataFrame({"size": [it and Decimal(it) for it in size], "flag": flag}),
        pd.DataFrame({"size": [it or pd.NA for it in size], "flag": pd.Categorical(flag)}),
        pd.DataFrame({"size": pd.Series(size).astype("Sparse"), "flag": pd.array(flag)}),
    ]:
        assert LinearModel().replay(given, y).tolist() == expected


def test_a_zoned_time_is_a_category():
    times = pd.to_datetime(["2024-01-01", "2024-01-02"] * 50).tz_localize("Europe/Berlin")
    predictions = LinearModel().replay(pd.DataFrame({"day": times}), [0, 1] * 50)
    assert predictions[-2:] == pytest.approx([0, 1], abs=0.1)


def test_replay_catches_labels_that_leak_or_are_misplaced():
    frame = pd.DataFrame({"cutoff": [1, 2, 3], "x": [1.0, 0, 1], "y": [5.0, 6, 7]})
    with pytest.raises(belated.OptionError, match="has cutoffs"):
        LinearModel().replay(frame.set_index("cutoff"), "y")
    with pytest.raises(belated.DataError, match="another index"):
        LinearModel().replay(frame[::-1], frame.y, delay=0)
    with pytest.raises(belated.DataError, match="hold their labels"):
        LinearModel().replay(frame.to_dict("records"), frame.y)
    with pytest.warns(belated.BelatedWarning, match="no column 'z'"):
        LinearModel(ignore="z").replay(frame, "y", delay=0)


def test_numbers_may_be_categories():
    frame = pd.DataFrame({"shop": [1, 2, 3] * 50, "y": [1.0, 9.0, 2.0] * 50})
    expected = by_id(dicts(frame), frame.y, LinearModel(categorical="shop"))
    assert expected[-3:] == pytest.approx([1, 9, 2], abs=0.3)
    assert LinearModel(categorical="shop").replay(frame, "y", delay=DELAY).tolist() == expected
    coded = frame.astype({"shop": "category"})
    assert LinearModel().replay(coded, "y", delay=DELAY).tolist() == expected


def test_river_scores_it_as_it_scores_itself(visits):
    models = LinearModel("logistic"), LinearModel()
    from river import datasets, evaluate, metrics, preprocessing

    rows = list(zip(dicts(visits), visits.y.tolist(), strict=True))
    for model, metric in zip(models, (metrics.LogLoss(), metrics.MSE()), strict=True):
        evaluate.progressive_val_score(rows, model, metric, delay=DELAY + 1)
        assert metric.get() == pytest.approx(model.score().loss, rel=0.01)
        assert model.score().loss < 0.9 * model.score().base_rate_loss
    pipeline = preprocessing.StandardScaler() | LinearModel("logistic")
    accuracy = evaluate.progressive_val_score(datasets.Phishing(), pipeline, metrics.Accuracy())
    assert accuracy.get() > 0.85
    with pytest.raises(ValueError, match="not compatible"):
        evaluate.progressive_val_score(rows, LinearModel(), metrics.LogLoss())
