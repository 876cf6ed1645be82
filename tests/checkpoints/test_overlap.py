from reprise_nvim.checkpoints.overlap import Span


def test_a_turn_that_ended_meanwhile_accounts_only_for_what_it_changed(data):
    long = Span(data, "/p")
    assert Span(data, "/p/sub").end(["a"]).possible == {"a"}
    assert Span(data, "/project").end(["b"]).possible == set()
    assert long.end(["a", "sub/a", "sub/b"]).possible == {"sub/a"}


def test_a_killed_turn_counts_only_for_those_that_ran_beside_it(data):
    killed, beside = Span(data, "/p"), Span(data, "/p")
    killed.abandon()
    later = Span(data, "/p")
    assert beside.end(["a"]).possible == {"a"}
    assert later.end(["a", "b"]).possible == {"a"}
    assert Span(data, "/p").end(["a"]).possible == set()
    assert len(list(data.iterdir())) == 1


def test_a_turn_that_is_still_running_stands_by_its_latest_claims(data):
    running = Span(data, "/p")
    running.claim("first", ["/p/a"])
    running.claim("second", ["/p/b"])
    running.claim("second", [])
    assert Span(data, "/p").end(["a", "b"]) == ({"a", "b"}, {"a"})
