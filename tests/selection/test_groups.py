"""Nothing learns from a group column, and inner validation follows the outer groups or times."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from returns.result import Success

from foldml import expect, explain, forest, holdout, logistic, metrics, of_model, prepare, selection, store, table, tree
from foldml._model.probability import Probabilities
from tests.support import assert_fails

PATIENTS = np.repeat(np.arange(20), 6)
NOISE = np.random.default_rng(0).random(120)
X, T = {"patient": PATIENTS, "noise": NOISE}, PATIENTS < 10
FOLDS = holdout.Grouped(groups="patient", k=3)
STEPS = [prepare.flag_gaps(), prepare.impute(), prepare.polynomial(), prepare.standardize(), prepare.one_hot()]


def fit_by_column_index(x, t):
    """A user's function that would separate the classes if the first column were the patient."""
    return Success(lambda new: Success(new.to_numpy()[:, 0] < x.to_numpy()[:, 0].mean()))


def tune(classifier, **options):
    return selection.tuned_threshold(classifier, True, **options)


CLASSIFIERS = {
    "tree": tree.classifier(),
    "forest": forest.classifier(forest.Settings(n_trees=3)),
    "logistic": logistic.classifier(),
    "pipeline": prepare.pipeline(STEPS, logistic.classifier()),
    "nested": tune(prepare.pipeline(STEPS, tune(logistic.classifier()))),
    "function": fit_by_column_index,
    "function in a pipeline": prepare.pipeline(STEPS, fit_by_column_index),
    "of_model": of_model(lambda x, t: Success(x.values[:, 0].mean()), lambda mean, x: Success(x.values[:, 0] < mean)),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_named_groups_give_the_results_of_groups_outside_the_table(name):
    classifier = CLASSIFIERS[name]

    def run_functions(x, groups):
        folds, by = holdout.Grouped(groups=groups, k=3), holdout.ByGroup(groups)
        split = expect(holdout.train_test(x, T, by=by))
        search = expect(selection.search(lambda _: classifier, [0], x, T, folds=folds))
        trials = expect(
            selection.experiments(lambda _: classifier, [0], expect(holdout.train_validation_test(x, T, by=by)))
        )
        with ThreadPoolExecutor(2) as executor:
            scores = expect(selection.cross_validate(classifier, x, T, folds=folds, executor=executor))
        return [
            scores,
            expect(selection.compare([classifier], split)),
            list(expect(selection.out_of_fold(classifier, x, T, folds=folds)).predicted),
            search.experiments,
            trials.experiments,
            *(
                list(expect(result.fitted(expect(table.of(rows)))))
                for result in (search, trials)
                for rows in (x, {"noise": NOISE})
            ),
            dict(expect(explain.permutation(search.fitted, split.x_test, split.t_test))),
        ]

    assert run_functions(X, "patient") == run_functions({"noise": NOISE}, PATIENTS)


@pytest.mark.parametrize(
    "steps",
    [[], STEPS, [prepare.drop(["patient"])], [prepare.keep(["noise", "patient"])], [prepare.one_hot(["patient"])]],
)
@pytest.mark.parametrize("has_outer_groups", [False, True])
def test_inner_folds_find_the_column_that_the_steps_ignore(tmp_path, steps, has_outer_groups):
    split = expect(holdout.train_test(X, T, by=holdout.ByGroup("patient") if has_outer_groups else holdout.AtRandom()))
    classifier = prepare.pipeline(steps, prepare.pipeline(steps[-1:], tune(logistic.classifier(), folds=FOLDS)))
    fitted = expect(classifier(split.x_train, split.t_train))
    loaded = expect(store.load(expect(store.save(fitted, tmp_path / "model.foldml")), store.fitted(bool)))
    assert fitted.columns == loaded.columns == ("noise",)
    assert not any("patient" in name for name in fitted.model.inner.model.inner.columns)
    assert list(expect(loaded({"noise": NOISE}))) == list(expect(fitted(X)))
    assert expect(fitted.one({"noise": NOISE[0]})) == expect(fitted(X))[0]


def test_plain_function_can_wrap_inner_folds_that_name_the_column():
    tuned = tune(logistic.classifier(), folds=FOLDS)
    wrapped = selection.cross_validate(lambda x, t: tuned(x, t), X, T, folds=FOLDS)
    assert expect(wrapped) == expect(selection.cross_validate(tuned, X, T, folds=FOLDS))


def test_marks_survive_pickling_and_preparation():
    split = pickle.loads(pickle.dumps(expect(holdout.train_test(X, T, by=holdout.ByGroup("patient")))))
    assert split.x_train.columns == ("patient", "noise") and split.x_train.group_columns == ("patient",)
    preparation, fitted_rows = expect(prepare.fit_apply([prepare.standardize()], split.x_train))
    for rows in fitted_rows, pickle.loads(pickle.dumps(expect(prepare.apply(preparation, split.x_train)))):
        assert rows.columns == preparation.outputs == ("noise",)
        assert rows["patient"] == split.x_train["patient"] and rows.row_keys == split.x_train.row_keys


def test_groups_of_two_levels_are_both_hidden():
    x = {**X, "hospital": PATIENTS % 4}
    split = expect(holdout.train_test(x, T, by=holdout.ByGroup("hospital")))
    inner = tune(tree.classifier(), folds=holdout.Grouped(groups="hospital", k=2))
    search = expect(selection.search(lambda _: inner, [0], split.x_train, split.t_train, folds=FOLDS))
    assert search.fitted.columns == ("noise",)


def test_default_name_of_an_array_column_can_be_the_group():
    split = expect(holdout.train_test(np.column_stack([NOISE, PATIENTS]), T, by=holdout.ByGroup("x1")))
    fitted = expect(prepare.pipeline(STEPS, tree.classifier())(split.x_train, split.t_train))
    assert fitted.columns == ("x0",) and len(expect(fitted(split.x_test))) == len(split.t_test)


def record_inner_folds(folds):
    """Return a classifier that appends the training and test values of the column `row` to `folds`."""

    def predict_probabilities(train_rows, x):
        folds.append((train_rows, x["row"].to_numpy().astype(int)))
        return Success(Probabilities((False, True), np.full((len(x), 2), 0.5)))

    return of_model(
        lambda x, t: Success(x["row"].to_numpy().astype(int)),
        lambda _, x: Success([True] * len(x)),
        predict_probabilities,
    )


@given(st.integers(4, 12), st.booleans(), st.booleans())
def test_default_inner_folds_keep_groups_together(group_count, is_named, has_zero_weights):
    groups, folds = np.arange(120) // 2 % group_count, []
    t = expect(table.weighted(np.arange(120) % 2 == 0, np.arange(120) >= 7 * has_zero_weights))
    classifier = prepare.pipeline([prepare.impute()], tune(record_inner_folds(folds)))
    outer = holdout.Grouped(groups="group" if is_named else groups, k=2)
    expect(selection.cross_validate(classifier, {"row": range(120), "group": groups}, t, folds=outer))
    assert len(folds) == outer.k + min(5, group_count // 2) + min(5, (group_count + 1) // 2)
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)


@pytest.mark.parametrize("times", [None, "time", np.arange(120) * 7 % 120, np.arange(120) % 6])
def test_default_inner_folds_follow_the_time_order(times):
    x, folds = {"row": range(120), "time": np.arange(120)[::-1]}, []
    timestamps = np.arange(120) if times is None else x[times] if isinstance(times, str) else times
    split = expect(holdout.train_test(x, np.arange(120) % 5 == 0, by=holdout.ByTime(times=times, gap=2)))
    expect(tune(record_inner_folds(folds))(split.x_train, split.t_train))
    expect(selection.cross_validate(record_inner_folds(folds), split.x_train, split.t_train, metrics.log_loss))
    assert len(folds) >= 4
    for train, test in folds:
        assert timestamps[train].max() < timestamps[test].min()
        assert len(train) == (timestamps[split.train_rows.array] < timestamps[test].min()).sum() - 2


def test_explicit_inner_folds_stay_as_given():
    folds, split = [], expect(holdout.train_test({**X, "row": range(120)}, T, by=holdout.ByGroup("patient")))
    expect(tune(record_inner_folds(folds), folds=holdout.Stratified(k=2))(split.x_train, split.t_train))
    assert len(folds) == 2 and not set(PATIENTS[folds[0][0]]).isdisjoint(PATIENTS[folds[0][1]])


def test_default_inner_folds_need_two_groups():
    split = expect(holdout.train_test(X, T, by=holdout.ByGroup(PATIENTS % 2)))
    assert_fails(tune(tree.classifier())(split.x_train, split.t_train), "fewer than 2 groups", "pass folds")


@pytest.mark.parametrize("by", [holdout.ByGroup(PATIENTS // 3), holdout.ByTime()])
def test_threshold_is_tuned_when_an_inner_fold_trains_on_one_class(by):
    t = (PATIENTS >= 12) & (PATIENTS < 14)
    split = expect(holdout.train_test(X, t, 0.1, seed=0, by=by))
    assert True in split.t_train
    assert 0 <= expect(tune(logistic.classifier())(split.x_train, split.t_train)).model.threshold <= 1
