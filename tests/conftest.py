import signal

import pytest

# A shell starts a background job with Ctrl-C ignored, which the tests' commands would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory, pytestconfig):
    """Keep the signing key and the record of checked games out of the real user's folders.

    Compiled games are kept between runs, in pytest's own cache.
    """
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        patch.setenv("MODEWRIGHT_KERNEL_DIR", str(pytestconfig.cache.mkdir("kernels")))
        yield
