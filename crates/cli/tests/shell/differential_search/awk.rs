//! Generated awk programs.

use super::{Errors, Random, compare};

fn expression(random: &mut Random, depth: usize) -> String {
    if depth == 0 {
        let leaves = r#"$0¦$1¦$2¦$3¦$NF¦$7¦NF¦NR¦x¦y¦0¦1¦2¦3¦2.5¦1e6¦0.1¦""¦"a"¦"10"¦"3x"¦"b é"¦/n/¦a[$1]¦length"#;
        return format!("({})", random.pick(leaves));
    }
    let form = random.pick(
        "A + B¦A - B¦A * B¦A / 4¦A % 3¦A ^ 2¦A B¦A B¦A < B¦A == B¦A >= B¦A != B¦A && B¦A || B¦!A¦A ? B : 7¦\
         A ~ /^[0-9]+$/¦A !~ \"a.\"¦A in a¦int(A)¦length(A)¦substr(A, 2)¦substr(A, NR - 2, 3)¦index(A, \"b\")¦toupper(A)¦\
         match(A, /[a-n]+/) RSTART RLENGTH¦split(A, parts, /[ .]/) parts[2]¦sprintf(\"%5s|%-4d|\", A, B)¦\
         sprintf(\"%.2f %.3s\", A, B)¦sprintf(\"%e %05d\", A, B)¦gensub(/(.)(n|0)/, \"\\\\2&\\\\1\", \"g\", A \"\")",
    );
    let [first, second] = [(); 2].map(|()| {
        let depth = random.below(depth);
        expression(random, depth)
    });
    let fill = |character: char| match character {
        'A' => first.clone(),
        'B' => second.clone(),
        other => other.into(),
    };
    format!(
        "({})",
        form.replace("RSTART", "\0").chars().map(fill).collect::<String>().replace('\0', "RSTART")
    )
}

fn statement(random: &mut Random) -> String {
    let form = random.pick(
        "print @¦print @, @¦print @¦x = @¦y += @¦x = x @¦a[$1] = @¦a[$1]++¦$2 = @¦$5 = @¦$0 = @ \"\"¦NF = 2¦$1 = $1¦print¦\
         if (@) print \"yes\"; else print NF¦if (@) next¦printf \"%s-%d\\n\", @, @¦delete a[$1]¦\
         print gsub(/a|0+/, \"[&]\")¦if (NF) sub(/n+/, \"\\\\&\", $1)¦for (i = NF; i > 1; i--) printf \"%s,\", $i¦\
         getline¦getline x < \"short\"¦OFS = \"-\"¦FS = \":\"¦CONVFMT = \"%.2g\"",
    );
    form.split('@')
        .map(String::from)
        .reduce(|before, after| before + &expression(random, 2) + &after)
        .expect("a form")
}

#[test]
fn programs_run_as_in_gawk() {
    if crate::support::tools::lacks(&["gawk"]) {
        return;
    }
    compare(Errors::SamePresence, |random| {
        let rule = |random: &mut Random| {
            let pattern = random.pick("¦¦¦NR > 1¦/n/¦$2 > 5¦NR == 2, /cy/¦NF");
            format!("{pattern} {{ {} }}", random.some(1, 3, "; ", statement))
        };
        let options =
            random.flags(1, "-F:¦-F '[ .]'¦-F ''¦-v x=5¦-v RS=¦-v RS=n¦-v 'RS=[0-9]+'¦-v ORS=_");
        let rules = random.some(1, 2, " ", rule);
        format!(
            "awk {options} '{rules} END {{ print NR, x, y, $0; for (key in a) print key, a[key] }}' table"
        )
    });
}
