"""Rows of units and a survey's further headers are no data."""

from pathlib import Path

import pandas as pd
import pytest

from small_tables import learn
from voten import VotenError

MEASURED = pd.DataFrame({"weight": range(50, 90), "day": "2024-03-01", "site": ["a", "b"] * 20, "y": ["u", "v"] * 20})
MEASURED.loc[::3, "day"] = "2024-04-02"
SURVEY = pd.DataFrame({name: [["Yes", "No"][row >> bit & 1] for row in range(64)] for bit, name in enumerate("abcdy")})


def headed(frame, *rows):
    return pd.concat([pd.DataFrame(rows, columns=frame.columns), frame], ignore_index=True)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("frame", "rows"),
    [
        (MEASURED, [["kg", "yyyy-mm-dd", "", ""]]),
        (MEASURED, [["(kg)", "", "", ""]]),
        (MEASURED, [["-", "", "", ""]]),
        (MEASURED, [["Your weight?", "When?", "Where?", "Why?"], ['{"ImportId":"QID1"}'] * 4]),
        (SURVEY, [["Response"] * 5]),
        (SURVEY, [["Cats", "Dogs", "Fish", "Birds", "Any pet"]]),
    ],
)
def test_they_are_left_out_in_training_and_later(frame, rows, suffix):
    clean, path = learn(frame), Path(f"headed.{suffix}")
    (headed(frame, *rows).to_csv if suffix == "csv" else headed(frame, *rows).to_excel)(path, index=False)
    learned = learn(path)
    pd.testing.assert_frame_equal(learned.source.frame, clean.source.frame)
    values, notices = clean.read(path)
    pd.testing.assert_frame_equal(values, clean.read(frame)[0])
    assert len(notices) == len(rows)
    assert all("2 holds units or a further header" in own[0] for own in (notices, learned.notices))


def test_one_row_to_score_may_have_one_and_lines_keep_their_numbers():
    learned = learn(MEASURED)
    assert learned.read("weight,day,site\nkg,,name\n61,2024-03-01,b")[0].weight.tolist() == [61]
    with pytest.raises(VotenError, match=r"'heavy' \(line 4\)"):
        learned.read("weight,day,site\nkg,,\n61,2024-03-01,b\nheavy,2024-03-01,b")


def test_an_odd_first_row_is_still_data():
    learned = learn(MEASURED)
    assert len(learned.read(headed(MEASURED, ["", "", "new", ""]))[0]) == 41
    with pytest.raises(VotenError, match=r"'heavy' \(line 2\)"):
        learned.read(headed(MEASURED, ["heavy", "2024-03-01", "a", "u"]))
