from segment.base.wording import listing


def test_a_long_list_is_cut_short_unless_all_are_wanted():
    assert listing([]) == "" and listing("ab", 2) == "a, b"
    assert listing(range(1002), 2) == "0, 1 and 1,000 more"
    assert listing(range(20), most=None).endswith("18, 19")
