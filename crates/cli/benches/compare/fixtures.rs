//! Generated inputs, the same in every run.

use std::fmt::Write;
use std::fs;
use std::path::Path;

const WORDS: [&str; 16] = [
    "let",
    "value",
    "=",
    "self.items",
    "return",
    "if",
    "{",
    "}",
    "index",
    "Some(found)",
    "for",
    "in",
    "count += 1;",
    "// why",
    "name",
    "buffer.len()",
];

struct Numbers(u64);

impl Numbers {
    fn below(&mut self, limit: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}

/// Files of about `size` bytes, 25 to a folder. About one line in 2,000 holds `needle`.
pub fn source_tree(root: &Path, files: usize, size: usize) {
    if root.exists() {
        return;
    }
    let mut numbers = Numbers(1);
    for index in 0..files {
        let mut text = String::new();
        while text.len() < size {
            let mut line: Vec<_> =
                (0..numbers.below(12)).map(|_| WORDS[numbers.below(WORDS.len())]).collect();
            line.extend((numbers.below(2000) == 0).then_some("needle"));
            let _ = writeln!(text, "    {}", line.join(" "));
        }
        let folder = root.join(format!("{}/{}", index / 500, index / 25));
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(format!("{index}.rs")), text))
            .expect("room");
    }
}

/// A web server's log of 50 MB.
pub fn access_log(file: &Path) {
    let (mut numbers, mut text) = (Numbers(2), String::new());
    while text.len() < 50_000_000 {
        let [host, page, size] = [5000, 100_000, 50_000].map(|limit| numbers.below(limit));
        let status = [200, 200, 200, 304, 404, 500][numbers.below(6)];
        let _ = writeln!(
            text,
            "host-{host} - - [01/Jan/2026:00:00:00] GET /articles/{page}/index.html {status} {size}"
        );
    }
    fs::write(file, text).expect("room");
}

/// A policy of 100 rules, none of which refuses what the benchmark does.
pub fn hundred_rules() -> String {
    let list = |count, rule: fn(usize) -> String| (0..count).map(rule).collect::<Vec<_>>();
    format!(
        "[commands]\ndeny = {:?}\nask = {:?}\n[read]\nallow = {:?}\ndeny = {:?}\n[write]\ndeny = {:?}\n",
        list(20, |n| format!("tool{n} --force *")),
        list(15, |n| format!("git verb{n} *")),
        list(20, |n| format!("../sibling{n}-*")),
        list(25, |n| format!("*.secret{n}")),
        list(20, |n| format!("generated{n}/**")),
    )
}
