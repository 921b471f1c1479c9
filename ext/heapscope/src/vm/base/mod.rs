//! What every room needs: errors, the GVL, room on the stack and the extension's allocator. It uses no room.

pub mod allocator;
pub mod ensure;
pub mod errors;
mod fiber_pin;
pub mod gvl;
pub mod gvl_cell;
pub mod gvl_state;
pub mod headroom;
pub mod hidden;
mod mapping;
pub mod modular_gc;
pub mod own_work;
pub mod signals;
pub mod text;
