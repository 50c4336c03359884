import pytest


@pytest.fixture
def write(tmp_path):
    """Save text exactly as given, and return its path."""

    def save(text, name="clip.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return save
