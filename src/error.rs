//! The one error type: a kind for programs and a message for people.

/// What went wrong, coarsely. Each kind has its own C status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument is wrong, or the call comes at the wrong time.
    Invalid,
    /// A parameter file or setting is wrong.
    Parameter,
    /// The data asked for is current on neither side.
    Undefined,
    /// There is no device, or it cannot do what was asked.
    Unsupported,
    /// Host or device memory ran out.
    OutOfMemory,
    /// A kernel does not compile.
    Compile,
    /// The OpenCL driver reported a failure.
    OpenCl,
    /// MPI reported a failure.
    Mpi,
    /// A fault in this library.
    Internal,
}

impl ErrorKind {
    /// Indexed by `kind as usize`, so that a kind can travel between ranks.
    pub(crate) const ALL: [Self; 9] = [
        Self::Invalid,
        Self::Parameter,
        Self::Undefined,
        Self::Unsupported,
        Self::OutOfMemory,
        Self::Compile,
        Self::OpenCl,
        Self::Mpi,
        Self::Internal,
    ];
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    /// Says what was being done when the error arose.
    #[must_use]
    pub fn context(self, doing: impl std::fmt::Display) -> Self {
        Self::new(self.kind, format!("{doing}: {}", self.message))
    }
}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::error!($kind, $($message)+));
        }
    };
}

pub(crate) use {ensure, error};
