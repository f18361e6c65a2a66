//! Makes cases, and drives them through a subject: in a campaign, or for libFuzzer.

pub mod campaign;
pub mod libfuzzer;
pub mod profile;
