//! The layout of the menu that `select` shows.

use bstr::ByteSlice;

const TAB_STOP: usize = 8;

/// The numbered choices, in as many columns as fit in `width`. What would fit in one row is a list.
pub(super) fn rows(choices: &[Vec<u8>], width: usize) -> impl Iterator<Item = Vec<u8>> {
    let digits = |number: usize| number.to_string().len();
    let longest = choices.iter().map(|choice| choice.chars().count()).max().unwrap_or(0);
    let column_width = digits(choices.len()) + ") ".len() + longest + 2;
    let rows = match choices.len().div_ceil((width / column_width).max(1)) {
        1 => choices.len(),
        rows => rows,
    };
    (0..rows).map(move |row| {
        let (mut text, mut reached) = (Vec::new(), 0);
        for (column, index) in (row..choices.len()).step_by(rows).enumerate() {
            pad(&mut text, reached, column * column_width);
            let room = digits(if column == 0 { rows } else { choices.len() });
            let label = format!("{:room$}) ", index + 1);
            text.extend([label.as_bytes(), &choices[index]].concat());
            reached = column * column_width + label.len() + choices[index].chars().count();
        }
        text.push(b'\n');
        text
    })
}

fn pad(text: &mut Vec<u8>, from: usize, to: usize) {
    let tabs = to / TAB_STOP - from / TAB_STOP;
    text.extend(b"\t".repeat(tabs));
    text.extend(b" ".repeat(if tabs > 0 { to % TAB_STOP } else { to - from }));
}
