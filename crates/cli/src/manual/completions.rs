//! Completion scripts for bash, zsh and fish.

use crate::flags::{ROWS, Row, USAGES, Usage, Values};

pub const SHELLS: &[&str] = &["bash", "zsh", "fish"];

pub fn completions(shell: &str) -> Option<String> {
    match shell {
        "bash" => Some(bash()),
        "zsh" => Some(zsh()),
        "fish" => Some(fish()),
        _ => None,
    }
}

fn spellings(row: &Row) -> Vec<String> {
    row.short
        .map(|letter| format!("-{letter}"))
        .into_iter()
        .chain([format!("--{}", row.long)])
        .collect()
}

fn subcommand_names(separator: &str) -> String {
    USAGES[1..].iter().map(|usage| usage.name).collect::<Vec<_>>().join(separator)
}

fn valued_options(separator: &str) -> String {
    ROWS.iter()
        .filter(|row| !row.value.is_empty())
        .flat_map(spellings)
        .collect::<Vec<_>>()
        .join(separator)
}

fn bash() -> String {
    let reply = |values: Values| match values {
        Values::Text => "kind=-W words=".into(),
        Values::Files => "kind=-f".into(),
        Values::Folders => "kind=-d".into(),
        Values::OneOf(words) => format!("kind=-W words='{}'", words.join(" ")),
    };
    let value =
        |row: &Row| format!("    {}) {} ;;\n", spellings(row).join("|"), reply(row.values()));
    let values: String = ROWS.iter().filter(|row| !row.value.is_empty()).map(value).collect();
    let subcommand = |usage: &Usage| {
        let options = usage.rows().flat_map(spellings).collect::<Vec<_>>().join(" ");
        format!("    '{}') options='{options}' {} ;;\n", usage.name, reply(usage.operands()))
    };
    let subcommands: String = USAGES.iter().map(subcommand).collect();
    format!(
        r#"_belay() {{
  local current=$2 previous=$3 subcommand= options= kind= words= index
  # Words break at the sign in --name=value.
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  for ((index = 1; index < COMP_CWORD; index++)); do
    case ${{COMP_WORDS[index]}} in
      {valued}) [[ ${{COMP_WORDS[++index]}} == = ]] && ((index++)) ;;
      {alternatives}) subcommand=${{COMP_WORDS[index]}}; break ;;
    esac
  done
  case $subcommand in
{subcommands}  esac
  COMPREPLY=()
  case $previous in
{values}    *)
      if [[ $current == -* ]]; then
        kind=-W words=$options
      elif [[ -z $subcommand ]]; then
        COMPREPLY=($(compgen -W '{names}' -- "$current"))
      fi ;;
  esac
  if [[ $kind == -W ]]; then
    COMPREPLY+=($(compgen -W "$words" -- "$current"))
  else
    compopt -o filenames 2>/dev/null
    while IFS= read -r words; do COMPREPLY+=("$words"); done < <(compgen "$kind" -- "$current")
  fi
}}
complete -F _belay belay
"#,
        valued = valued_options("|"),
        alternatives = subcommand_names("|"),
        names = subcommand_names(" "),
    )
}

fn zsh() -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let action = |values: Values| match values {
        Values::Text => " ".into(),
        Values::Files => "_files".into(),
        Values::Folders => "_files -/".into(),
        Values::OneOf(words) => format!("({})", words.join(" ")),
    };
    let option = |row: &Row, spelling: &str| {
        let help = row.help.replace('[', r"\[").replace(']', r"\]");
        let sign = if spelling.starts_with("--") { '=' } else { '+' };
        quoted(&match row.value {
            "" => format!("{spelling}[{help}]"),
            name => format!("*{spelling}{sign}[{help}]:{name}:{}", action(row.values())),
        })
    };
    let subcommand = |usage: &Usage| {
        let mut specs = Vec::new();
        for row in usage.rows() {
            specs.extend(spellings(row).iter().map(|spelling| option(row, spelling)));
        }
        specs.push(if usage.name.is_empty() { "'1: :_belay_first'" } else { "'1: :'" }.into());
        specs.push(quoted(&format!("*:operand:{}", action(usage.operands()))));
        format!("    '{}') _arguments -S \\\n      {} ;;\n", usage.name, specs.join(" \\\n      "))
    };
    let described =
        USAGES[1..].iter().map(|usage| quoted(&format!("{}:{}", usage.name, usage.summary)));
    format!(
        r#"#compdef belay

_belay_first() {{
  local -a subcommands=(
    {described}
  )
  _describe subcommand subcommands
  _files
}}

_belay() {{
  local subcommand= index
  for ((index = 2; index < CURRENT; index++)); do
    case $words[index] in
      {valued}) ((index++)) ;;
      {alternatives}) subcommand=$words[index]; break ;;
    esac
  done
  case $subcommand in
{subcommands}  esac
}}

# From a file in fpath this is the function's body. Sourced, it only defines it.
if [[ $funcstack[1] == _belay ]]; then _belay "$@"; else compdef _belay belay; fi
"#,
        described = described.collect::<Vec<_>>().join("\n    "),
        valued = valued_options("|"),
        alternatives = subcommand_names("|"),
        subcommands = USAGES.iter().map(subcommand).collect::<String>(),
    )
}

fn fish() -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"));
    let candidates = |values: Values| match values {
        Values::Text => "-f".into(),
        Values::Files => "-F".into(),
        Values::Folders => "-f -a '(__fish_complete_directories)'".into(),
        Values::OneOf(words) => format!("-f -a '{}'", words.join(" ")),
    };
    let at_top =
        format!("complete -c belay -n 'not __fish_seen_subcommand_from {}'", subcommand_names(" "));
    let mut script = String::new();
    for usage in USAGES {
        let mut within = at_top.clone();
        if !usage.name.is_empty() {
            script += &format!("{at_top} -a {} -d {}\n", usage.name, quoted(usage.summary));
            within = format!("complete -c belay -n '__fish_seen_subcommand_from {}'", usage.name);
            script += &format!("{within} {}\n", candidates(usage.operands()));
        }
        for row in usage.rows() {
            let short = row.short.map_or_else(String::new, |letter| format!(" -s {letter}"));
            let value = if row.value.is_empty() {
                String::new()
            } else {
                format!(" -r {}", candidates(row.values()))
            };
            script += &format!("{within}{short} -l {}{value} -d {}\n", row.long, quoted(row.help));
        }
    }
    script
}
