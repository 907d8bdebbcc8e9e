//! The shell from its command line: scripts, jobs and limits, and generated cases against bash.

#![cfg(test)]

mod command_line;
mod differential_language;
mod differential_locale;
mod differential_search;
mod differential_text;
mod exec_and_check;
mod host_facilities;
mod interactive;
mod kept_jobs;
mod lifetime;
mod limits;
mod program_start;
mod rshell;
mod shortage;
#[path = "../support/mod.rs"]
mod support;
