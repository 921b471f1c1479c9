//! The requests and jobs that are in flight, with their traces and their timeline. It may use every other room.

pub mod in_flight;
pub mod timeline;
pub mod trace;
