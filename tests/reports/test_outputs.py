from segment.base.settings import KINDS
from segment.reports.outputs import OUTPUTS


def test_each_kind_that_users_may_save_has_a_row_and_a_path_of_its_own():
    assert set(KINDS) <= set(OUTPUTS)
    assert len({output.path for output in OUTPUTS.values()}) == len(OUTPUTS)
