//! The cost of the library's calls.

use std::hint::black_box;
use std::time::{Duration, Instant};

use belay_shell::{Preset, Session};

use crate::measure::{Bench, medians};

const BATCH: u32 = 200;

pub fn latencies(bench: &Bench) {
    if !bench.wants("library") {
        return;
    }
    let builder = Session::builder().workspace(bench.path(".")).state_dir(bench.path("../state"));
    let presets = [
        ("locked", builder.clone().allow_all_commands()),
        ("workspace", builder.preset(Preset::Workspace)),
    ];
    for (name, builder) in presets {
        let build = || builder.build().expect("a valid policy");
        let [start, echo] = medians([&|| each(|| drop(black_box(build()))), &|| {
            let mut session = build();
            each(|| assert_eq!(session.run("echo hi").stdout, b"hi\n"))
        }]);
        println!(
            "| A new library session, `{name}` | {start:.1?} |\n| `echo hi` in it | {echo:.1?} |"
        );
    }
}

pub fn each(mut work: impl FnMut()) -> Duration {
    let start = Instant::now();
    (0..BATCH).for_each(|_| work());
    start.elapsed() / BATCH
}
