//! The prompt that a terminal gets.

use crate::support::Scratch;
use crate::support::terminal::Terminal;

const UP: &str = "\x1b[A";
const LEFT: &str = "\x1b[D";

fn enter(terminal: &mut Terminal, keys: &str, expected: &str) {
    terminal.read_until("$ ");
    terminal.send(keys);
    terminal.read_until(expected);
}

#[test]
fn it_edits_continues_asks_and_remembers() {
    let scratch = Scratch::new();
    scratch.file("../other/a", "outside\n");
    let mut terminal = Terminal::start(&scratch, &[]);
    enter(&mut terminal, &format!("echo $((6 * ))x{LEFT}{LEFT}{LEFT}7\r"), "42x\r\n");
    enter(&mut terminal, "for i in 1 2; do\r", "> ");
    terminal.send("echo n$i; done\r");
    terminal.read_until("n1\r\nn2\r\n");
    enter(&mut terminal, "cat ../other/a\r", "[r]eject: ");
    terminal.send("once\n");
    terminal.read_until("outside\r\n");
    enter(&mut terminal, "echo wait$?; sleep 600\r", "wait0\r\n");
    terminal.send("\x03");
    enter(&mut terminal, "echo alive$((1 + 1)); exit 5\r", "alive2");
    assert_eq!(terminal.wait().code(), Some(5));

    let mut terminal = Terminal::start(&scratch, &[]);
    enter(&mut terminal, &format!("{UP}\r"), "alive2");
}
