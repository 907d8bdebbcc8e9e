//! belay against itself, on ten times the work.

use crate::fixtures::{access_log, source_tree};
use crate::measure::{Bench, Contender, medians};
use crate::workloads::{arithmetic_loop, fifty_megabytes_of_source, pipelines, ranking};

pub fn tenfold(bench: &Bench) {
    if !bench.wants("scale") {
        return;
    }
    fifty_megabytes_of_source(bench);
    access_log(&bench.path("log"));
    bench.prepare(
        "mkdir sources; for n in {1..10}; do cp -al source sources/$n; cat log >> logs; done",
    );
    let on_logs = |script: fn(&str) -> String| ["log", "logs"].map(script);
    println!("\n| Ten times the work | Takes longer by | Peak memory |\n|---|---|---|");
    for (name, scripts) in [
        ("A 1,000,000-step arithmetic loop", [100_000, 1_000_000].map(arithmetic_loop)),
        ("10,000 pipelines", [1000, 10_000].map(pipelines)),
        ("`grep -rn` over 500 MB", ["source", "sources"].map(|it| format!("grep -rn needle {it}"))),
        ("`nl \\| sed -n` on 500 MB", on_logs(|log| format!("nl -ba {log} | sed -n 100,200p"))),
        ("`cut \\| sort \\| uniq -c \\| sort -rn` on 500 MB", on_logs(ranking)),
        ("`sort` of all 500 MB, which spills", on_logs(|log| format!("sort {log} | tail -n 1"))),
    ] {
        let [small, large] = scripts.map(|script| Contender::belay(&["-c", &script]));
        let [short, long] = medians([&|| bench.run(&small).0, &|| bench.run(&large).0]);
        println!(
            "| {name} | {:.1} | {} |",
            long.div_duration_f64(short),
            bench.peak_memory(&large)
        );
    }
    bench.prepare("rm -r sources logs");
    many_files(bench);
}

fn many_files(bench: &Bench) {
    let [small, large] = [5000, 50_000].map(|count| {
        source_tree(&bench.path(format!("{count}")), count, 1000);
        bench.prepare(&format!("tar cf {count}.tar {count}"));
        Contender::belay(&["-c", &format!("tar xf {count}.tar")]).after(&format!("rm -rf {count}"))
    });
    let [short, long] = medians([&|| bench.run(&small).0, &|| bench.run(&large).0]);
    let (longer, memory) = (long.div_duration_f64(short), bench.peak_memory(&large));
    println!("| `tar x` of 50,000 files | {longer:.1} | {memory} |");

    let job = "{ sleep 1; tar xf 50000.tar; sleep 2; touch unpacked-all; sleep 2; } &";
    bench.run(&Contender::belay(&["--keep-jobs", "-c", job]).after("rm -rf 50000"));
    // A mailbox is named after the process that hosts the job.
    bench.prepare(
        r#"until [[ -e unpacked-all ]]; do sleep 0.2; done
           mailbox=$(basename ~/.local/state/belay/workspaces/*/jobs/*.mailbox)
           cat "/proc/${mailbox%%-*}/status" > status; sleep 3"#,
    );
    let status = std::fs::read_to_string(bench.path("status")).expect("it was copied");
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
    let kibibytes: f64 = peak.and_then(|it| it.parse().ok()).expect("it gives the peak");
    println!("| The same as a kept job | | {:.1} MB |", kibibytes * 1024.0 / 1e6);
}
