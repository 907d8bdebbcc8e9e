//! Splits a command pattern into words, quotes a word for use in one, and checks a pattern for the
//! mistakes that would keep it from ever matching.

/// A match in progress is a `u64` with one bit for each word of the pattern.
pub(super) const MOST_WORDS: usize = 60;

/// Splits at spaces. Quotes and `\` take away the meaning of spaces and wildcards.
pub(super) fn split_words(pattern: &str) -> Result<Vec<Vec<u8>>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = pattern.bytes();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (quote, byte) {
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'\\') => word.extend([byte, bytes.next().unwrap_or(byte)]),
            (Some(open), _) if open == byte => quote = None,
            (Some(_), b'*' | b'?' | b'[' | b'\\') => word.extend([b'\\', byte]),
            _ => word.push(byte),
        }
    }
    words.extend(word);
    match quote {
        Some(_) => Err("a quote is never closed".into()),
        None if words.len() > MOST_WORDS => Err(format!("it has more than {MOST_WORDS} words")),
        None => Ok(words),
    }
}

const OPERATORS: &[&str] = &["|", "||", "&&", ";", "&", ">", ">>", "<"];

/// The pattern that matches only `word`.
pub(crate) fn quote_word(word: &str) -> String {
    let is_plain =
        |character: char| character.is_alphanumeric() || "-_./:=+,@%^".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Says what is wrong with a pattern that would not do what its author meant.
pub(crate) fn check_pattern(pattern: &str) -> Result<(), String> {
    split_words(pattern)?;
    check_typography(pattern)?;
    if let Some(operator) = first_operator(pattern) {
        return Err(format!(
            "each command is judged alone, so `{operator}` is never among its words: write a rule for each command, or quote it"
        ));
    }
    match pattern.strip_suffix(":*").filter(|start| !start.contains(' ')) {
        Some(program) => Err(format!("write \"{program} *\" for any arguments")),
        None => Ok(()),
    }
}

/// A word processor's dash or quote at the start of a word would keep a rule from ever matching.
pub(crate) fn check_typography(pattern: &str) -> Result<(), String> {
    pattern.split(' ').try_for_each(|word| match word.chars().next() {
        Some('–' | '—' | '−') if word.chars().count() > 1 => {
            Err("it holds a long dash: use - or --".into())
        }
        Some('‘') => Err("it holds a curly (smart) quote: use a straight ' instead".into()),
        _ => Ok(()),
    })
}

/// The first shell operator that stands unquoted as a word of `pattern`.
pub(crate) fn first_operator(pattern: &str) -> Option<&str> {
    let unquoted = pattern.split(['\'', '"']).step_by(2);
    unquoted.flat_map(str::split_whitespace).find(|word| OPERATORS.contains(word))
}
