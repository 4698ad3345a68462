//! Times as exports and people write them.

use std::time::SystemTime;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

use crate::{Error, Result};

/// Unix seconds from 1973 to 5138. Larger numbers are milliseconds.
const UNIX_SECONDS: std::ops::Range<i64> = 100_000_000..100_000_000_000;
const MAX_TIME_BYTES: usize = 100;
const DATES: [&str; 8] = [
    "%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d %Y", "%B %d %Y",
];
pub(super) const SLASHED_DATES: [&str; 2] = ["%d/%m/%Y", "%m/%d/%Y"];
const TIMES: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"];

/// Reads ISO 8601, Unix time, or a date such as `31 Jan 2024 18:05`. With no offset, it is in the
/// device's time zone. A date such as `01/02/2024` is rejected, since it could be either of two.
pub fn parse_time(text: &str) -> Result<SystemTime> {
    let timestamp = parse_timestamp(text, &TimeZone::system())?;
    timestamp.try_into().map_err(|error| Error::InvalidArgument(format!("{text:?}: {error}")))
}

pub(super) fn parse_timestamp(text: &str, zone: &TimeZone) -> Result<Timestamp> {
    parse_with_order(text, zone, &SLASHED_DATES)
}

/// `slashed` are the orders that a date with slashes may be in. It must mean one day in all that fit.
pub(super) fn parse_with_order(text: &str, zone: &TimeZone, slashed: &[&str]) -> Result<Timestamp> {
    let text = text.trim();
    if text.len() > MAX_TIME_BYTES {
        return Err(Error::InvalidArgument(format!(
            "a time must be at most {MAX_TIME_BYTES} bytes; got {}",
            text.len()
        )));
    }
    let unix = || match text.parse::<f64>().ok()? {
        seconds if UNIX_SECONDS.contains(&(seconds as i64)) => {
            Timestamp::from_millisecond((seconds * 1e3) as i64).ok()
        }
        ms => Timestamp::from_millisecond(ms as i64)
            .ok()
            .filter(|time| UNIX_SECONDS.contains(&time.as_second())),
    };
    let civil = || {
        zone.to_timestamp(text.parse().ok().or_else(|| parse_date_and_time(text, slashed))?).ok()
    };
    // A spreadsheet's 1.7E+09 has lost its last digits.
    let parsed =
        if text.contains(['E', 'e']) && text.parse::<f64>().is_ok() { None } else { unix() };
    parsed.or_else(|| text.parse().ok()).or_else(civil).ok_or_else(|| {
        let message = if text.contains('/') {
            "could have its day or its month first"
        } else {
            "is not a time"
        };
        Error::InvalidArgument(format!("{text:?} {message}: write it as 2024-01-31 18:05"))
    })
}

fn parse_date_and_time(text: &str, slashed: &[&str]) -> Option<DateTime> {
    let text = text.replace(',', " ").split_whitespace().collect::<Vec<_>>().join(" ");
    let clock_start = text.find(':').and_then(|colon| text[..colon].rfind(' '));
    let (date, time) = text.split_at(clock_start.unwrap_or(text.len()));
    let readings =
        DATES.iter().chain(slashed).filter_map(|format| Date::strptime(format, date).ok());
    let mut readings = readings.filter(|date| date.year() > 1900);
    let date = readings.next().filter(|&first| readings.all(|other| other == first))?;
    let time = match time.trim() {
        "" => Time::midnight(),
        time => TIMES.iter().find_map(|format| Time::strptime(format, time).ok())?,
    };
    Some(date.to_datetime(time))
}
