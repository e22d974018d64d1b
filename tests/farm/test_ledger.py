import pytest

from hpcflow import InputError
from hpcflow.farm.ledger import Ledger
from hpcflow.farm.task import Result, Task


def written(path, count):
    with Ledger.claimed(path, 1) as ledger:
        ledger.plan([Task("t", i, {"x": i / 3}) for i in range(count)])
        for i in range(count):
            ledger.record([Result("t", i, 1, 0.1, {"text": "a\nb \u00e9"})])
    return path.read_bytes()


def test_a_ledger_cut_at_any_byte_keeps_its_whole_lines_and_takes_the_next(tmp_path):
    path = tmp_path / "ledger"
    whole = written(path, 2)
    for length in range(len(whole) + 1):
        path.write_bytes(whole[:length])
        with Ledger.claimed(path, 1) as ledger:
            ledger.record([Result("later", 0, 1, 0.1, error="e")])
        lines, reopened = whole[:length].count(b"\n"), Ledger(path)
        assert list(reopened.results) == [*(("t", i) for i in range(lines - 2)), ("later", 0)]
        assert reopened.batches == [[Task("t", 0, {"x": 0}), Task("t", 1, {"x": 1 / 3})]] * (lines >= 2)


def test_damage_in_the_middle_is_named_and_nothing_is_cut(tmp_path):
    path = tmp_path / "ledger"
    damaged = written(path, 3).replace(
        b'"id":0,"attempt":1,"seconds":0.1', b'"id":0,"attempt":1,"seconds":0.7'
    )
    path.write_bytes(damaged)
    with pytest.raises(InputError, match=r"line 3 .* is damaged"), Ledger.claimed(path, 1):
        pass
    assert path.read_bytes() == damaged


def test_a_ledger_has_one_writer_at_a_time(tmp_path):
    path = tmp_path / "ledger"
    with Ledger.claimed(path, 1), pytest.raises(InputError, match="another job"), Ledger.claimed(path, 1):
        pass
    written(path, 1)
    assert len(Ledger(path).results) == 1
