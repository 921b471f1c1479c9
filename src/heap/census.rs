use super::Class;
use serde::{Deserialize, Serialize};

/// One row of a census: a class's instances and their own bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassTotal {
    pub class: Class,
    pub count: u64,
    pub bytes: u64,
}
