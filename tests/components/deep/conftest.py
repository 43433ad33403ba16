import pytest


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    """Test processes run side by side."""
    pytest.importorskip("torch").set_num_threads(1)
