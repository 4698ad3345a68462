//! Locking.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning: a panic rolls back its transaction, so the guarded value stays valid.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
