from shadowcat.cli import app
from shadowcat.files.designs import DesignKeys
from shadowcat.settings.base import _sections_in
from tests.support import ROOT

REFERENCE = (ROOT / "docs" / "design-file.md").read_text("utf-8")


def test_the_reference_names_every_key():
    for name, field in DesignKeys.model_fields.items():
        keys = next(_sections_in(field.annotation)).model_fields
        assert [key for key in (name, *keys) if f"`{key}`" not in REFERENCE] == []


def test_the_reference_names_every_command():
    assert [c.name for c in app.registered_commands if f"`{c.name} " not in REFERENCE] == []
