import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from client.connecting import jsonc

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
names = st.text('ab"/*\\é{,', max_size=3)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | names,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=6,
)
GAPS = ["", " ", "\n", "\r\n\t", " // note, }\n", "/* note\n] */"]


@st.composite
def documents(draw):
    """An object, and its text with comments and trailing commas wherever they may stand."""

    def gap():
        return draw(st.sampled_from(GAPS))

    def write(value):
        if isinstance(value, dict):
            items = [f"{gap()}{json.dumps(name)}{gap()}:{write(item)}" for name, item in value.items()]
        elif isinstance(value, list):
            items = [write(item) for item in value]
        else:
            return f"{gap()}{json.dumps(value)}{gap()}"
        opener, closer = "{}" if isinstance(value, dict) else "[]"
        return f"{gap()}{opener}{','.join(items)}{',' if items and draw(st.booleans()) else ''}{gap()}{closer}{gap()}"

    value = draw(st.dictionaries(names, values, max_size=4))
    return value, write(value)


@quick
@given(documents(), values)
def test_adding_and_removing_keep_every_other_value_and_comment(document, new):
    value, text = document
    assert jsonc.loads(text) == value

    added = jsonc.put(text, ["servers", "cairn"], new)
    assert jsonc.loads(added) == value | {"servers": {"cairn": new}}

    removed = jsonc.remove(added, ["servers", "cairn"])
    assert jsonc.loads(removed) == value
    assert added.count("note") == removed.count("note") == text.count("note")


@quick
@given(documents())
def test_any_member_can_be_removed(document):
    value, text = document
    for name in value:
        assert jsonc.loads(jsonc.remove(text, [name])) == {key: item for key, item in value.items() if key != name}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1', "line 1 needs a comma or }"),
        ("{\n'a': 1}", "line 2 needs a name in double quotes"),
        ('{"a": 1} {', "line 1 needs the end of the file"),
        ('{"a": /* open', "line 1 needs a value"),
        ("[" * 100_000, "nested more than 64 deep"),
    ],
    ids=range(5),
)
def test_broken_text_is_refused_with_its_line(text, cause):
    with pytest.raises(jsonc.JsoncError, match=cause):
        jsonc.loads(text)
