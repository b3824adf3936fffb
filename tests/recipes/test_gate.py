import numpy as np
import polars as pl
import pytest

import recaudit
from recaudit.testing import assert_passes


@pytest.fixture(scope="module")
def leaky():
    items = np.random.default_rng(0).random((300, 50)).argsort()[:, :5].ravel()
    histories = pl.DataFrame({"user_id": np.arange(300).repeat(5), "item_id": items})
    return recaudit.audit(
        histories=histories,
        target=lambda user_id: [user_id % 50] if user_id < 150 else None,
        members=list(range(150)),
    )


def test_a_leak_fails_the_test_with_the_summary(leaky, tmp_path):
    leaky.save(tmp_path)
    for report in leaky, tmp_path / "report.json":
        with pytest.raises(AssertionError, match="response"):
            assert_passes(report)


def test_only_a_pass_in_the_scope_asked_for_passes(leaky):
    assert_passes(leaky.model_copy(update={"verdict": "pass"}))
    assert_passes(leaky.model_copy(update={"verdict": "pass", "scope": "queries"}), scope="queries")
    with pytest.raises(AssertionError):
        assert_passes(leaky.model_copy(update={"verdict": "inconclusive"}))
    with pytest.raises(AssertionError, match="lists alone"):
        assert_passes(leaky.model_copy(update={"verdict": "pass"}), scope="queries")
