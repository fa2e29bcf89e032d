from pathlib import Path

import pandas as pd
import pytest

from talktag.errors import InputError
from talktag.files.dates import parse_dates


@pytest.mark.parametrize(
    "spelling",
    [
        *("2014-03-25T13:07:00.000Z", "2014-03-25 13:07:00 UTC", "2014-03-25T15:07:00+02:00", "2014/03/25 13:07"),
        *("25/03/2014 13:07", "3/25/2014 1:07 PM", "25.03.2014 13:07", "25 March 2014 13:07", "Mar 25, 2014 13:07"),
        *("Tue Mar 25 2014 15:07:00 GMT+0200", "1395752820", "1395752820000", "41723.546527778"),
    ],
)
def test_date_spellings(spelling):
    dates = parse_dates(pd.Series([spelling, ""]), Path("f"))
    assert dates[0] == pd.Timestamp("2014-03-25 13:07", tz="UTC") and pd.isna(dates[1])


def test_day_and_month_are_never_guessed():
    with pytest.raises(InputError, match="cannot tell day from month.*01/02/2024"):
        parse_dates(pd.Series(["01/02/2024"]), Path("f"))
    assert parse_dates(pd.Series(["01/02/2024"]), Path("f"), "day_first")[0].month == 2
    assert parse_dates(pd.Series(["01/02/2024", "13/02/2024"]), Path("f"))[0].month == 2
    with pytest.raises(InputError, match="a month past 12"):
        parse_dates(pd.Series(["13/02/2024"]), Path("f"), "month_first")
    for wrong in ("soon", "13:07"):
        with pytest.raises(InputError, match="is not a date"):
            parse_dates(pd.Series([wrong]), Path("f"))
