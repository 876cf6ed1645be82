from reprise_nvim.review import renames


def test_among_too_many_pairs_a_moved_and_edited_file_is_found_by_its_name():
    text = b"".join(b"line %d\n" % number for number in range(40))
    gone = {f"old/{number}/index": b"gone %d" % number for number in range(80)}
    new = {f"new/{number}/index": b"new %d" % number for number in range(90)}
    found = renames.find(gone | {"a/f.py": text}, new | {"b/f.py": text + b"more\n"})
    assert found == {"b/f.py": "a/f.py"}
