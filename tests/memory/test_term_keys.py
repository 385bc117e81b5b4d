from hypothesis import given
from hypothesis import strategies as st

from memory.text.analysis import terms
from memory.text.term_keys import analyse_memory, as_tsvector, keys_of, lexemes

ASCII = st.lists(st.sampled_from([*"aZ9_ -./\\:@'+#\n(", "::", "++", "the", "getUser"])).map("".join)


@given(ASCII)
def test_ascii_text_gives_the_same_terms_beside_other_text(text):
    assert terms(f"{text} é") == [*terms(text), "e"]


@given(st.text() | ASCII, st.text() | ASCII)
def test_a_memory_is_stored_under_the_keys_that_a_query_looks_for(title, content):
    analysed = analyse_memory(title, content, [], [])
    wanted = keys_of(terms(title) + terms(content)).tolist()
    assert analysed.keys[: analysed.content_end].tolist() == wanted
    assert set(lexemes(7, wanted)) <= set(as_tsvector(7, analysed.keys).split())


def test_lexemes_are_spelled_as_in_stored_indexes():
    assert lexemes(7, keys_of(["deploy", "cach"]).tolist()) == ["f8847278", "26c4bd6a"]
