import matplotlib
import numpy as np
import pytest

from nlc.measures import MEASURES

matplotlib.use("Agg")


@pytest.fixture(params=list(MEASURES))
def method(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(2010)


@pytest.fixture
def follower(method):
    """From a gene to one that the measure should call related: itself or, for the turn, its fold."""
    return lambda x: 2 * abs(x - np.median(x, axis=-1, keepdims=True)) if method == "turn" else x
