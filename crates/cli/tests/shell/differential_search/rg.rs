//! Generated combinations of rg's options.

use super::{Errors, compare};

#[test]
fn options_combine_as_in_ripgrep() {
    if crate::support::tools::lacks(&["/usr/bin/rg"]) {
        return;
    }
    compare(Errors::SamePresence, |random| {
        let flags = random.flags(
            4,
            "-n¦-n¦-N¦-v¦-i¦-S¦-w¦-x¦-F¦-c¦-l¦--files-without-match¦--count-matches¦-o¦-b¦--column¦-H¦-I¦-q¦-a¦-0¦\
             -m1¦-A1¦-B1¦-C2¦--heading¦--hidden¦-u¦-uu¦-g '*.rs'¦-g '!sub'¦-tpy¦-Trust¦--max-depth 1¦\
             --vimgrep¦--trim¦-M5¦--no-messages",
        );
        let pattern = random.pick(r"a¦b¦ab¦'c$'¦^b¦a.¦zzz¦-e a -e c¦'\bab'¦É¦'[ab]+'");
        let files = random.some(0, 2, " ", |random| {
            random.pick("words¦words¦short¦empty¦odd¦tree¦tree¦missing").into()
        });
        let replacement = random.pick("¦¦¦¦¦-r '<$0>'");
        format!("rg --sort path {flags} {replacement} {pattern} {files} < short")
    });
}
