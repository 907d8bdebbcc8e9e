//! Generated expansions and arithmetic must give in belay what they give in bash.

use crate::support::Scratch;
use crate::support::generated::{Errors, Random, compare_in};

const VALUES: &str =
    r#"''¦a¦'a b'¦' a  b '¦a:b::c:¦'*'¦'b?'¦aXbXc¦'é ü'¦$'a\nb'¦'a\b'¦"it's"¦-1¦a.b.c"#;
const PATTERNS: &str = r#"a¦*¦?¦[ab]¦[!a]¦\*¦'*'¦"$w"¦$w¦X¦\ ¦.¦é"#;

fn compare(case: impl Fn(&mut Random) -> String) {
    let scratch = Scratch::new();
    scratch.file("in/a", "").file("in/ba", "").file("in/b c", "").file("in/.a", "");
    compare_in(&scratch, Errors::SamePresence, |random| format!("(cd in; {})", case(random)));
}

/// An empty `IFS` is left out: with it, bash leaks its own quoting marks from list operators.
fn variables(random: &mut Random) -> String {
    let [list, arguments] = [(); 2].map(|()| random.flags(3, VALUES));
    let separators = random.pick("¦¦¦IFS=:;¦IFS=' :';¦IFS=X;¦unset IFS;");
    let [v, w] = [(); 2].map(|()| random.pick(VALUES));
    format!("BASH_ARGV0=zero v={v} w={w} e= l=({list}); set -- {arguments}; {separators}")
}

fn operator(random: &mut Random) -> String {
    let pattern = random.some(1, 2, "", |random| random.pick(PATTERNS).into());
    let word = random.pick(r#"x¦p q¦"p q"¦'$w'¦$w¦"$w"¦¦\}"#);
    match random.below(7) {
        0 => format!("{}{word}", random.pick("-¦:-¦+¦:+")),
        1 => format!("{}{pattern}", random.pick("#¦##¦%¦%%")),
        2 => format!("{}{pattern}/{}", random.pick("/¦//¦/#¦/%"), random.pick("¦_¦<&>¦'&'¦$w")),
        3 => format!(":{}{}", random.pick("1¦2¦ -1¦1+1¦9"), random.pick("¦:0¦:1¦:5")),
        4 => random.pick("^¦^^¦,,¦@Q¦@U").into(),
        _ => String::new(),
    }
}

fn piece(random: &mut Random) -> String {
    let expansion = match random.below(5) {
        0 => return random.pick(r#"a¦''¦\ ¦*¦{a,b}¦{1..2}¦:¦"?""#).into(),
        1 => random.pick(r#"${#v}¦${#l[@]}¦${!l[@]}¦$(printf %s "$w")¦$((1+1))"#).into(),
        _ => format!("${{{}{}}}", random.pick("v¦v¦w¦e¦u¦1¦l[1]¦l[@]¦l[*]¦@¦*"), operator(random)),
    };
    if random.below(2) == 0 { expansion } else { format!("\"{expansion}\"") }
}

#[test]
fn words() {
    compare(|random| {
        format!("{} printf '<%s>' {}", variables(random), random.some(1, 2, "", piece))
    });
}

#[test]
fn reading() {
    compare(|random| {
        let (setting, options) = (variables(random), random.flags(2, "-r¦-n 3¦-d :"));
        let names = random.pick("¦x¦x y¦x y z¦-a x");
        format!(
            r#"{setting} read {options} {names} <<<"$v$w"; printf '<%s>' $? "${{x[@]}}" "$y" "$z" "$REPLY""#
        )
    });
}

fn expression(random: &mut Random, depth: usize) -> String {
    const BINARY: &str = "+¦-¦*¦/¦%¦<<¦>>¦<¦<=¦>¦==¦!=¦&¦|¦^¦&&¦||¦,";
    let operand = |random: &mut Random| expression(random, depth - 1);
    match if depth == 0 { 0 } else { random.below(8) } {
        0 => random.pick("0¦1¦7¦010¦0xfF¦3#21¦9223372036854775807¦x¦y¦$x¦u¦l[1]¦x++¦--y¦s").into(),
        1 => format!("{} {}", random.pick("-¦+¦!¦~"), operand(random)),
        2 => format!("({})", operand(random)),
        3 => format!("{} ? {} : {}", operand(random), operand(random), operand(random)),
        4 => format!(
            "({} {} {})",
            random.pick("x¦y¦l[1]"),
            random.pick("=¦+=¦*=¦>>=¦^="),
            operand(random)
        ),
        5 => format!("(({}) ** {})", operand(random), random.below(70)),
        _ => format!("{} {} {}", operand(random), random.pick(BINARY), operand(random)),
    }
}

#[test]
fn arithmetic() {
    compare(|random| {
        format!("x=5 y=-3 s=x+1 l=(1 2); echo $(( {} )) $x $y ${{l[1]}}", expression(random, 3))
    });
}

/// Runs `script` in both shells, with programs on.
#[track_caller]
fn agrees(scratch: &Scratch, script: &str) {
    let [theirs, ours] = [scratch.bash(script), scratch.script(script)]
        .map(|ran| (ran.stdout, ran.stderr.is_empty(), ran.status));
    assert_eq!(ours, theirs, "{script}");
}

#[test]
fn a_line_may_be_continued_within_names_and_operators() {
    let scripts = [
        "for name in ab cd; do echo $name ${name}x; done",
        "fun() { local var=12; echo ${var:-no} ${#var}; }; fun; function two { echo 2; }; two",
        "[[ -n ab && 12 -lt 13 && ab == a* && ab =~ ^a ]] && echo yes",
        "arr=(ab cd); arr[1]+=ef; echo ${arr[@]} $[1 + 22] $(echo ab) {ab,cd}",
        "case ab in cd|ab) echo 1 ;; esac; if ! true; then :; else echo 2 >&1; fi",
        "until true; do :; done; cat <<<ab >>/dev/null || echo no",
    ];
    let (scratch, mut cases) = (Scratch::new(), String::new());
    for script in scripts {
        for (before, after) in (1..script.len()).map(|at| script.split_at(at)) {
            cases += &format!("echo '{before}'; (eval '{before}\\\n{after}') 2>/dev/null\n");
        }
    }
    let [theirs, ours] = [scratch.bash(&cases), scratch.script(&cases)].map(|ran| ran.stdout);
    let mut pairs = theirs.lines().zip(ours.lines()).enumerate();
    let first = pairs.find(|(_, (theirs, ours))| theirs != ours).map(|(line, _)| line);
    let around =
        first.map(|line| ours.lines().skip(line.saturating_sub(2)).take(4).collect::<Vec<_>>());
    assert_eq!((around, ours.len()), (None, theirs.len()));
}

#[test]
fn folders_as_files_and_the_ways_of_dash_and_awk() {
    let scratch = Scratch::new();
    scratch.folder("dir/sub");
    for script in [
        r#"x=$(<dir); echo "$? [$x]""#,
        "find dir/ dir// dir/sub/ dir -maxdepth 0 -execdir echo {} \\; -execdir echo {} +",
        r#"sh -c 'echo "a\tb\x41\\x\101" {a,b}; echo -e x; echo -n y; echo "z\c"; x=é; echo ${#x}'"#,
        "awk 'BEGIN { print rand(); srand(7); print rand() }'",
    ] {
        agrees(&scratch, script);
    }
}
