import pytest

pytest.register_assert_rewrite("crates")

from crates import Crate  # noqa: E402


@pytest.fixture
def crate(tmp_path):
    return lambda files, **options: Crate(tmp_path, files, **options)


@pytest.fixture(scope="module")
def shared_crate(tmp_path_factory):
    return lambda files, **options: Crate(tmp_path_factory.mktemp("crate"), files, **options)
