import pytest

from nlc.measures import MEASURES


@pytest.fixture(params=[name for name in MEASURES if name != "turn"])
def method(request):
    """The tests of independence. The turn has another null, and a file of its own."""
    return request.param
