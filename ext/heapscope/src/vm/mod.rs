//! Every unsafe call and every difference between Ruby versions, behind safe functions.
