import os
import pickle

from gamma_jobobject import JobObjects


def test_it_pickles_and_is_available_only_on_windows():
    assert pickle.loads(pickle.dumps(JobObjects())).probe().available == (os.name == "nt")
