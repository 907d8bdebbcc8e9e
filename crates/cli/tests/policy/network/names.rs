//! Programs that ignore the proxy, and look a name up by themselves.
//!
//! Their queries end in belay, which has `BELAY_HOSTS` for a resolver.

use super::direct::on_each_kernel;
use super::{BY_NAME, assert_explains, assert_prints};

#[test]
fn an_allowed_name_is_reached_with_no_setting() {
    on_each_kernel(BY_NAME, |world| {
        let ran = world.python("print(socket.gethostbyname('Good.Test'), dial('good.test', port))");
        assert_prints(&ran, "127.0.0.1 ok\n");
    });
}

#[test]
fn a_name_that_is_not_allowed_is_not_looked_up_and_asks_with_its_port() {
    on_each_kernel("allow = ['127.0.0.1:PORT']", |world| {
        // Whether the name exists makes no difference to the answer.
        let look_up = "print(*(socket.gethostbyname(name) >= '240.' for name in ['bad.test', 'absent.test']))";
        assert_prints(&world.python(look_up), "True True\n");

        let program = "print(dial('bad.test', port))";
        let refused = world.python(program);
        assert_eq!((&*refused.stdout, world.server.connections()), ("EACCES\n", 0));
        assert_explains(&refused, &["connect to bad.test:PORT", "network.default = ask"]);
        let (_, id) = refused.stderr.trim().rsplit_once(' ').unwrap();
        assert_eq!(world.scratch.belay(&["approve", id]).status, 0);
        assert_prints(&world.python(program), "ok\n");
    });
}

#[test]
fn a_name_is_held_to_its_port_and_its_private_address_needs_a_rule() {
    let program = "print(dial('good.test', port))";
    on_each_kernel("allow = ['good.test:1']", |world| {
        assert_explains(&world.python(program), &["connect to good.test:PORT"]);
        world.set_rules("allow = ['good.test:PORT']");
        assert_explains(&world.python(program), &["127.0.0.1:PORT", "needs a rule of its own"]);
        assert_eq!(world.server.connections(), 0);
    });
}

#[test]
fn a_denied_name_does_not_exist_and_the_rule_is_named() {
    on_each_kernel("allow = ['*.test']\ndeny = ['bad.test']", |world| {
        let ran = world.python(
            "for name in 'bad.test', 'absent.test', 'a.invalid':
    try: socket.gethostbyname(name)
    except socket.gaierror as error: print(error.errno == socket.EAI_NONAME)",
        );
        assert_eq!(
            (&*ran.stdout, ran.stderr.lines().count()),
            ("True\nTrue\nTrue\n", 1),
            "{ran:?}"
        );
        assert_explains(&ran, &["bad.test", "denied by network.deny"]);
    });
}

#[test]
fn an_answer_comes_from_the_server_that_was_asked() {
    // As musl asks. The socket is mute, so no query could leave even if this test failed.
    let program = r"asker = socket.socket(type=socket.SOCK_DGRAM); asker.bind(('', 0)); asker.settimeout(60)
for _ in range(2): asker.sendto(b'id\1\0\0\1\0\0\0\0\0\0\4good\4test\0\0\1\0\1', ('127.0.0.9', 53))
for answer, *_, sender in asker.recvfrom(512), asker.recvmsg(512): print(socket.inet_ntoa(answer[-4:]), *sender)";
    on_each_kernel(BY_NAME, |world| {
        assert_prints(&world.python(program), &"127.0.0.1 127.0.0.9 53\n".repeat(2));
    });
}
