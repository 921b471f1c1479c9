use std::collections::TryReserveError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the analysis was interrupted")]
    Cancelled,
    #[error("there is not enough memory to analyse this heap")]
    OutOfMemory,
    #[error("the heap has more than 4 billion {0}")]
    TooLarge(&'static str),
    #[error("{0} was reached")]
    Capped(&'static str),
    /// The text says what is wrong with a file, whose name the caller adds.
    #[error("{0}")]
    BadFile(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the data is inconsistent: {0}")]
    Inconsistent(String),
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}
