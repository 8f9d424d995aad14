//! The crate's one error type, and the checks that many options share.

/// Why a call gave no result.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument makes no sense. The message names it, its value and the way out.
    #[error("{0}")]
    Invalid(String),
    /// The input is beyond what the engine's ids can count.
    #[error("{0}")]
    TooLarge(String),
    /// The system refused an allocation.
    #[error("could not allocate {bytes} bytes")]
    OutOfMemory {
        /// The size of the refused allocation.
        bytes: usize,
    },
    /// The call's [`Cancel`](crate::Cancel) token was triggered.
    #[error("cancelled")]
    Cancelled,
}

/// The result of any call into the crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

pub fn non_negative(name: &str, value: f64) -> Result<()> {
    ensure!(value >= 0.0, "{name} must be 0 or more, not {value}");
    Ok(())
}

pub fn positive(name: &str, value: f64) -> Result<()> {
    ensure!(value > 0.0 && value.is_finite(), "{name} must be positive and finite, not {value}");
    Ok(())
}

/// Refuses more than `limit` of something.
pub fn at_most(limit: usize, count: usize, what: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::TooLarge(format!("{count} {what} are more than the {limit} that one call can hold")))
}
