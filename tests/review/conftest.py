import pytest
from reviewing import served


@pytest.fixture
def site(repo):
    with served(repo) as site:
        yield site
