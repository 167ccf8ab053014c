import pytest

from foldml._runtime import numba_internals
from foldml._runtime.signatures import SIGNATURES_FILE, format_signature, read_signatures


def pytest_addoption(parser):
    parser.addoption("--record-signatures", action="store_true", help="append unlisted kernel signatures to the list")


@pytest.fixture(autouse=True)
def doctest_directory(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


LOADED_SIGNATURES = []


def pytest_configure():
    load_overload = numba_internals._KernelCache.load_overload

    def record_and_load(cache, signature, context):
        if cache.kernel_name.startswith("foldml."):
            LOADED_SIGNATURES.append(format_signature(cache.kernel_name, signature))
        return load_overload(cache, signature, context)

    numba_internals._KernelCache.load_overload = record_and_load


@pytest.fixture(autouse=True)
def signature_check(request):
    """Fail a test that calls a kernel with argument types for which a wheel holds no machine code."""
    yield
    unlisted = set(LOADED_SIGNATURES).difference(read_signatures()) if LOADED_SIGNATURES else set()
    LOADED_SIGNATURES.clear()
    if unlisted and request.config.getoption("--record-signatures"):
        with SIGNATURES_FILE.open("a", encoding="utf-8") as file:
            file.write("".join(f"{line}\n" for line in unlisted))
    else:
        assert not unlisted, "convert the arguments to a listed signature, or run `make signatures`"
