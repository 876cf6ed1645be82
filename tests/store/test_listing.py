import os
import subprocess

import pytest

from reprise_nvim.model.rows import Listed
from reprise_nvim.store import rows


@pytest.mark.parametrize("query", ["", "word"])
def test_filters_and_order(history, query):
    history.save("old", "word", pinned=True)
    history.save("archived", "word", archived=True)
    history.save("other", "word", agent="codex")
    history.save("new", "word")
    assert history.ids(query) == ["new", "other", "old"]
    assert history.ids(query, pinned_first=True, limit=2) == ["old", "new"]
    assert history.ids(query, pinned=True) == ["old"]
    assert history.ids(query, agent="codex") == ["other"]
    assert history.ids(query, archived=True) == ["archived"]
    assert history.ids(query, archived=None) == ["new", "other", "archived", "old"]


def test_a_project_is_a_repository_with_its_subfolders_and_worktrees(history, tmp_path):
    def git(*args):
        env = {"HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.environ["PATH"]}
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *args], cwd=tmp_path / "repo", env=env, check=True)

    for folder in ("repo/sub", "repo-2/sub"):
        (tmp_path / folder).mkdir(parents=True)
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    git("worktree", "add", "-q", "../tree")
    (tmp_path / "link").symlink_to("repo/sub")
    inside = ["repo", "repo/sub", "repo/gone", "tree", "link"]
    for folder in (*inside, "repo-2", "repo-2/sub"):
        history.save(folder, "text", cwd=str(tmp_path / folder))
    for folder in inside:
        assert history.ids(cwd=str(tmp_path / folder)) == inside[::-1]
    assert history.ids(cwd=str(tmp_path / "repo-2")) == ["repo-2"]
    assert history.ids(cwd="/not\udcffutf-8") == []


def test_a_listing_adds_rows_once_and_never_blanks_one(history):
    def merge(*listed):
        return history.write(rows.merge_listing, "demo", "demo", listed)

    assert merge(Listed("p1", "/a", "First title", 1), Listed("p1", "/a", "First title", 1))
    assert not merge(Listed("p1", "/a", "", 1))
    assert [(each.row.title, each.row.stored) for each in history.find("first")] == [
        ("First title", False)
    ]
    assert merge(Listed("p1", "/a", "Second title", 2))
    assert (len(history.find("first")), len(history.find("second"))) == (0, 1)


def test_a_listing_does_not_reorder_stored_rows_or_show_unprompted_ones(history):
    history.save("old", "text", provider_id="p1")
    history.save("new", "text", provider_id="p2")
    listed = [Listed("p1", "/a", "", 1e12), Listed("unprompted", "/a", "", 1e12)]
    history.write(rows.merge_listing, "demo", "demo", listed)
    history.write(rows.record_opened, "demo", "unprompted")
    history.write(rows.merge_listing, "demo", "demo", listed)
    assert history.ids() == ["new", "old"]
