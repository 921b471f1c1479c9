//! Turns the target Ruby's version into `cfg` flags such as `ruby_gte_3_2`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    rb_sys_env::activate()?;
    Ok(())
}
