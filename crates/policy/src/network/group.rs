//! Named groups of hosts. They are listed in `presets/network-groups.toml`.

use std::sync::LazyLock;

use super::{Host, HostPattern};
use crate::built_in::{Constant, NETWORK_GROUPS};

/// The hosts of one package ecosystem, which a rule writes as `@name`.
#[derive(Debug)]
pub struct Group {
    pub name: String,
    pub hosts: Vec<String>,
}

impl Group {
    pub fn all() -> &'static [Group] {
        static ALL: LazyLock<Vec<Group>> = LazyLock::new(|| {
            let group = |(name, hosts): &(&str, Constant)| Group {
                name: format!("@{name}"),
                hosts: hosts.items().iter().copied().map(String::from).collect(),
            };
            NETWORK_GROUPS.entries().iter().map(group).collect()
        });
        &ALL
    }

    /// `name` has its `@`.
    pub fn named(name: &str) -> Option<&'static Group> {
        Group::all().iter().find(|group| group.name == name)
    }

    pub fn holding(host: &Host, port: u16) -> Option<&'static Group> {
        Group::all().iter().find(|group| group.patterns().any(|each| each.matches(host, port)))
    }

    pub(super) fn patterns(&self) -> impl Iterator<Item = HostPattern> {
        self.hosts.iter().filter_map(|host| host.parse().ok())
    }
}
