//! An agent on a terminal, started from an interactive bash as a user would.

use super::{PRELUDE, project};
use crate::support::Scratch;
use crate::support::screen::Screen;

const QUESTION: &str = "Allow it? [o]nce, [s]ession, [a]lways, [r]eject";

/// An interface that takes one key at a time. With an argument it uses the alternate screen.
const INTERFACE: &str = r"
import signal, sys, termios, tty
def show(text): os.write(1, text.encode())
before = termios.tcgetattr(0)
def enter():
    tty.setraw(0)
    show('\x1b[?1049h\x1b[?1000h\x1b[?2004h\x1b[?25l' if sys.argv[1:] else '')
    show(''.join(f'\r\n\x1b[3{n % 7 + 1}mline {n} 日本' for n in range(30)) + '\x1b[1m\r\nready ')
def leave():
    show('\x1b[m' + ('\x1b[?1049l\x1b[?1000l\x1b[?2004l\x1b[?25h' if sys.argv[1:] else ''))
    termios.tcsetattr(0, termios.TCSANOW, before)
signal.signal(signal.SIGWINCH, lambda *_: show('%dx%d ' % tuple(os.get_terminal_size())))
enter()
while (key := os.read(0, 99)) != b'q':
    if key == b'1':
        write('result', attempt(lambda: read('../beside')))
    elif key == b'2':
        show(shell('cat ../beside 2>/dev/null; echo o 2>/dev/null >/dev/tty || head -c 1 2>/dev/null ' + os.ttyname(0), stdin=subprocess.DEVNULL) + ' ')
    elif key == b'\x1a':
        leave(); os.kill(0, signal.SIGTSTP); enter(); show('again ')
    elif key == b'!':
        os.kill(os.getpid(), 9)
    else:
        show(f'{key} ')
leave()
";

fn shell(scratch: &Scratch) -> Screen {
    let mut command = scratch.command("setsid");
    command.args(["--ctty", "bash", "--norc", "-i"]).env("TERM", "xterm").env("PS1", "prompt> ");
    let mut screen = Screen::of(command, 24, 80);
    screen.wait_for("prompt>");
    screen
}

fn interface(arguments: &str) -> (Scratch, Screen) {
    let scratch = project();
    scratch.file("../beside", "outside").file("agent.py", format!("{PRELUDE}{INTERFACE}"));
    let mut screen = shell(&scratch);
    screen.send(&format!("../belay run -- python3 agent.py {arguments}\n"));
    screen.wait_for("ready");
    (scratch, screen)
}

fn has_prompt(screen: &Screen) -> bool {
    screen.seen().contents().trim_end().ends_with("prompt>") && !screen.is_raw()
}

fn is_restored(screen: &Screen) -> bool {
    let seen = screen.seen();
    let has_mouse = seen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
    !(screen.is_raw() || seen.alternate_screen() || seen.hide_cursor() || has_mouse)
}

#[test]
fn one_key_answers_an_ask_and_the_screen_comes_back_intact() {
    for mode in ["", "alternate"] {
        let (scratch, mut screen) = interface(mode);
        let before = screen.seen().state_formatted();
        for (key, result) in [("r", "PermissionError"), ("o", "outside")] {
            // An answer covers what the agent tries right after it.
            std::thread::sleep(std::time::Duration::from_secs(2));
            screen.press("1");
            screen.wait_for(QUESTION);
            let shown = screen.seen().contents();
            assert!(shown.contains("belay: asks to read") && shown.contains("line 12"), "{shown}");
            screen.press(key);
            screen.wait_until(|screen| screen.seen().state_formatted() == before);
            let read = || std::fs::read_to_string(scratch.path("result")).unwrap_or_default();
            crate::support::eventually(|| read() == result);
            assert_eq!(screen.seen().alternate_screen(), mode == "alternate");
        }
    }
}

#[test]
fn typing_and_pastes_are_no_answer_and_a_shell_call_has_no_way_to_the_terminal() {
    let (_scratch, mut screen) = interface("alternate");
    screen.send("2");
    screen.wait_for(QUESTION);
    assert!(screen.seen().contents().contains("command:  cat ../beside"));
    screen.press("a");
    std::thread::sleep(std::time::Duration::from_millis(150));
    screen.send("n");
    screen.press("so far");
    screen.press("\x1b[200~a\x1b[201~");
    screen.resize(30, 100);
    screen.wait_until(|screen| {
        screen.seen().rows(0, 100.try_into().unwrap()).last().unwrap().contains(QUESTION)
    });
    screen.press("r");
    screen.wait_for("[1] ");
    let shown = screen.seen().contents();
    assert!(shown.contains("ready 100x30 [1]") && !shown.contains("belay"), "{shown}");
}

#[test]
fn keys_pastes_and_the_mouse_reach_the_agent() {
    let (_scratch, mut screen) = interface("alternate");
    for (sent, shown) in
        [("\x03", r"b'\x03'"), ("\x1b[<0;1;1M", "[<0;1;1M"), ("\x1b[200~p", "200~p")]
    {
        screen.send(sent);
        screen.wait_for(shown);
    }
    screen.send("q");
    screen.wait_until(|screen| has_prompt(screen) && is_restored(screen));
}

#[test]
fn ctrl_z_gives_the_shell_back_and_fg_the_agent() {
    let (_scratch, mut screen) = interface("alternate");
    screen.send("\x1a");
    screen.wait_until(|screen| has_prompt(screen) && screen.seen().contents().contains("Stopped"));
    screen.send("fg\n");
    screen.wait_for("again");
    screen.send("x");
    screen.wait_for("b'x'");
}

#[test]
fn a_program_that_leaves_signals_to_the_terminal_is_suspended_and_interrupted() {
    let scratch = project();
    let mut screen = shell(&scratch);
    screen.send("../belay run -- /bin/sh -c 'echo u$?p > /dev/tty; exec cat'\n");
    screen.wait_for("u0p");
    screen.send("\x1a");
    screen.wait_until(|screen| has_prompt(screen) && screen.seen().contents().contains("Stopped"));
    screen.send("fg\n");
    screen.wait_until(Screen::is_raw);
    screen.send("\x03");
    screen.wait_until(has_prompt);
    screen.send("echo status $?\n");
    screen.wait_for("status 130");
}

#[test]
fn the_terminal_is_restored_when_either_side_is_killed() {
    let (_scratch, mut screen) = interface("alternate");
    screen.send("!");
    screen.wait_until(is_restored);

    let (_scratch, mut screen) = interface("alternate");
    screen.kill_foreground_job();
    screen.wait_until(is_restored);
}
