//! Generated combinations of grep's options.

use super::{Errors, compare};

#[test]
fn options_combine_as_in_gnu_grep() {
    compare(Errors::SameText, |random| {
        let flags = random.flags(
            4,
            "-n¦-n¦-v¦-i¦-w¦-x¦-c¦-l¦-L¦-o¦-b¦-h¦-H¦-q¦-s¦-a¦-I¦-z¦-Z¦-T¦-F¦-m1¦-m2¦-A1¦-B1¦-C2¦-1¦-A0¦-r¦-R¦\
             --color=always¦--include=*.rs¦--exclude=t*¦--exclude-dir=sub¦--group-separator=+¦--label=in",
        );
        let pattern = random.pick(r"a¦b¦ab¦c$¦^b¦a.¦''¦zzz¦-e a -e c¦'b*'¦'\(a\)\1'¦É");
        let files = random.some(1, 2, " ", |random| {
            random.pick("words¦words¦short¦empty¦odd¦zero¦tree¦missing¦-").into()
        });
        // GNU grep loses its place in the context after a line that is not UTF-8.
        let has_context = ["-A", "-B", "-C", "-1"].iter().any(|flag| flags.contains(flag));
        let files = if has_context { files.replace("odd", "words") } else { files };
        match random.below(10) {
            0 => format!(
                "grep {} '{}' long",
                random.flags(3, "-n¦-b¦-A2¦-B3¦-m9¦-c"),
                random.pick("000 ¦^1.22")
            ),
            _ => format!("grep {flags} {pattern} {files} < short"),
        }
    });
}
