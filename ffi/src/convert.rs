//! Conversions between the types of the FFI and those of core.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tunewhen::{Error, Result};

pub(crate) fn convert_all<T, U: From<T>>(items: impl IntoIterator<Item = T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

pub(crate) fn saturate_to_i32(count: impl TryInto<i32>) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}

/// Converts `value` to an unsigned type that is at least as wide. `parameter` is its name in
/// Kotlin and Swift.
pub(crate) fn check_non_negative<T: TryFrom<i64>>(
    parameter: &str,
    value: impl Into<i64>,
) -> Result<T> {
    let value = value.into();
    T::try_from(value).map_err(|_| {
        Error::InvalidArgument(format!("`{parameter}` must be at least 0; got {value}"))
    })
}

pub(crate) fn to_system_time(parameter: &str, unix_ms: i64) -> Result<SystemTime> {
    let since_epoch = Duration::from_millis(check_non_negative(parameter, unix_ms)?);
    UNIX_EPOCH.checked_add(since_epoch).ok_or_else(|| {
        Error::InvalidArgument(format!(
            "`{parameter}` must be within the system clock's range; got {unix_ms}"
        ))
    })
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Internal(error.to_string()))
}
