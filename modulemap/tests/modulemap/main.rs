//! Tests of the public interface.

mod examples;
mod outline;
mod properties;
