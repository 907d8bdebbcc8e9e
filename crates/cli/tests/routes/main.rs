//! The ways in which an agent reaches belay, each tried without a real agent.

#![cfg(test)]

mod init_agents;
mod mcp;
mod run;
mod stand_in;
#[path = "../support/mod.rs"]
mod support;
