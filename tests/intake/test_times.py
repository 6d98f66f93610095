from datetime import datetime, timezone

import pytest

from tilegrade.intake.times import UnclearTime, parse_extension, parse_time


def utc(*parts):
    return datetime(*parts, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    "text",
    [
        "2028-11-02 22:00",
        "2028/11/2 22:00:00.999",
        "2028-11-02T22:00:00",
        "2028-11-03T04:00:00Z",
        "2028-11-02T22:00:00-06:00",
        "2028-11-03 09:30 +0530",
        "2028-11-03 06:00 UTC+2",
        "2028-11-02 21:00 GMT-7",
        "2028-11-03 00:00 EDT",
        "2028-11-02 10 p.m. MT",
        "2028-11-03 05:00 Europe/Berlin",
        "Thursday, 2 November 2028, 10:00 PM",
        "Friday, 03 November 2028 04:00:00 o'clock GMT",
        "Nov 2nd, 2028 at 10pm",
        "10:00\u202fPM, November 2, 2028",
        "2-Nov-28 22.00",
        "02-NOV-2028 22:00",
        "Nov 2 at 10:00pm",
        "Nov 2 by 10pm",
        "Thu, Nov. 2nd @ 10 PM",
        "2-Nov 22:00",
        "10pm on 2 November",
    ],
)
def test_spellings_of_the_deadline(dates, text):
    assert parse_time(text, dates) == utc(2028, 11, 3, 4)


@pytest.mark.parametrize("text", ["11/13/2028", "13/11/2028", "13.11.2028", "11/13/28", "20281113"])
def test_a_numeric_date_with_one_reading_is_read(dates, text):
    assert parse_time(f"{text} 12:30 AM", dates) == utc(2028, 11, 13, 7, 30)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("11/03/2028 22:00", "could be 11 March 2028 or 03 November 2028"),
        ("3.11.28 22:00", "could be"),
        ("2028-11-31 22:00", "not a date that exists"),
        ("2028-13-11 22:00", "not a date that exists"),
        ("11/3 22:00", "could be"),
        ("Feb 29 22:00", "not a date that exists"),
        ("Friday 22:00", "day and month"),
        ("November 2028 22:00", "day and month"),
        ("36h", "not a date"),
        ("2028-11-03", "no time of day"),
        ("2028-11-03 25:00", "does not exist"),
        ("2028-11-03 22:00 IST", "unknown time zone"),
        ("47059.9", "not a date"),
    ],
)
def test_nothing_is_guessed(dates, text, cause):
    with pytest.raises(UnclearTime, match=cause):
        parse_time(text, dates)


def test_a_deadline_with_no_time_has_the_courses_by_the_local_clock(dates):
    assert parse_time("2028-11-06", dates, is_deadline=True) == utc(2028, 11, 7, 5)


def test_a_date_with_no_year_is_the_one_nearest_to_the_deadline(dates):
    assert parse_time("Dec 2 at 1:15am", dates) == utc(2028, 12, 2, 8, 15)
    assert parse_time("Jan 28 at noon", dates) == utc(2029, 1, 28, 19)
    assert parse_time("9/28 1am", dates) == utc(2028, 9, 28, 7)


@pytest.mark.parametrize(
    ("text", "day", "hour"),
    [
        ("+2 days", 5, 4),
        ("2", 5, 4),
        ("36H", 4, 16),
        ("+ 36 hours", 4, 16),
        ("1d 12h", 4, 16),
        ("1.5 days", 4, 16),
        ("1 day and 120 min", 4, 6),
        ("3 days", 6, 5),  # The clocks go back, so these two differ.
        ("72h", 6, 4),
        ("1 week", 10, 5),
        ("Nov 6", 7, 5),
    ],
)
def test_an_extension_may_be_a_span_after_the_deadline(dates, text, day, hour):
    assert parse_extension(text, dates) == utc(2028, 11, day, hour)


@pytest.mark.parametrize("text", ["-2 days", "2 months", "2m", "2 or 3 days", "47059", "+"])
def test_an_unclear_span_is_refused(dates, text):
    with pytest.raises(UnclearTime):
        parse_extension(text, dates)


def test_a_time_that_comes_twice_favours_the_student(dates):
    assert parse_time("2028-11-05 01:30", dates) == utc(2028, 11, 5, 7, 30)
    assert parse_time("2028-11-05 01:30", dates, is_deadline=True) == utc(2028, 11, 5, 8, 30)
    assert parse_time("2028-11-05 01:30 MST", dates) == utc(2028, 11, 5, 8, 30)
