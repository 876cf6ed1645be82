from reprise_nvim.checkpoints.overlap import Span


def test_a_turn_that_ended_meanwhile_accounts_only_for_what_it_changed(data):
    long = Span(data, "/p")
    assert Span(data, "/p/sub").end(["a"]) == {"a"}
    assert Span(data, "/project").end(["b"]) == set()
    assert long.end(["a", "sub/a", "sub/b"]) == {"sub/a"}


def test_a_killed_turn_counts_only_for_those_that_ran_beside_it(data):
    killed, beside = Span(data, "/p"), Span(data, "/p")
    killed.abandon()
    later = Span(data, "/p")
    assert beside.end(["a"]) == {"a"}
    assert later.end(["a", "b"]) == {"a"}
    assert Span(data, "/p").end(["a"]) == set()
    assert len(list(data.iterdir())) == 1
