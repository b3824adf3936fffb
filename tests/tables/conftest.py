import pytest

from recaudit.errors import InputError


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def labelled():
    """Interactions as a dictionary from each user's label to their items' labels."""

    def convert(interactions):
        items = interactions.items.labels
        return {
            user: items.gather(interactions.lists[row]).to_list()
            for row, user in enumerate(interactions.users.labels)
        }

    return convert


@pytest.fixture(scope="session")
def refusal():
    """The message with which a reader refuses a file: one line, naming the file."""

    def message(reader, path, *arguments):
        with pytest.raises(InputError) as caught:
            reader(path, *arguments)
        text = str(caught.value)
        assert "\n" not in text
        assert text.startswith(f"{path}: ")
        return text.removeprefix(f"{path}: ")

    return message
