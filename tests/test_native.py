import numba
import pytest

from recaudit.native import in_threads, thread_count


def test_jobs_keep_their_order_start_no_threads_and_pass_errors_on(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    done = in_threads(lambda job: (job, thread_count()), range(9))
    assert list(done) == [(job, 1) for job in range(9)]
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda job: 1 / job, [2, 1, 0]))
