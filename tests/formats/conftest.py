import pytest


@pytest.fixture(scope="session")
def file(tmp_path_factory):
    """Save text or bytes as they are, and give the path. The next call may overwrite it."""
    folder = tmp_path_factory.mktemp("files")

    def save(content, name="data"):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
