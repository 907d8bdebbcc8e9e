//! The counts of `ss -s`.

use belay_gate::diagnostics::{Family, Procfs, Report};

use super::sockets::{ESTABLISHED, Socket};
use crate::system::procfs::{required_text, text, words_after};
use crate::{Context, Result};

pub(super) fn print(context: &Context, procfs: &Procfs) -> Result {
    let counts = required_text(procfs, Report::SocketCounts(Family::V4), "socket counts")?
        + &text(procfs, Report::SocketCounts(Family::V6))?;
    let count = |protocol: &str, name: &str| {
        let key = format!("{protocol}:");
        let value = words_after(&counts, &key).skip_while(|word| *word != name).nth(1);
        i64::from(value.and_then(|value| value.parse::<u32>().ok()).unwrap_or(0))
    };
    let in_use =
        |protocol: &str| [count(protocol, "inuse"), count(&format!("{protocol}6"), "inuse")];
    let table = text(procfs, Report::Tcp(Family::V4))? + &text(procfs, Report::Tcp(Family::V6))?;
    let sockets = table.lines().filter_map(|line| Socket::internet("tcp", line));
    let established =
        sockets.filter(|socket| matches!(socket.state, ESTABLISHED | "CLOSE-WAIT")).count();
    let (waiting, orphaned) = (count("TCP", "tw"), count("TCP", "orphan"));
    let total = count("TCP", "alloc") + waiting;
    let [raw, udp, tcp, fragments] = ["RAW", "UDP", "TCP", "FRAG"].map(in_use);
    let closed = total - tcp[0] - tcp[1];
    let out = &context.out;
    writeln!(out, "Total: {}", count("sockets", "used"))?;
    writeln!(
        out,
        "TCP:   {total} (estab {established}, closed {closed}, orphaned {orphaned}, timewait {waiting})"
    )?;
    writeln!(out, "\nTransport Total     IP        IPv6")?;
    let all = [0, 1].map(|family| raw[family] + udp[family] + tcp[family]);
    for (name, [v4, v6]) in
        [("RAW", raw), ("UDP", udp), ("TCP", tcp), ("INET", all), ("FRAG", fragments)]
    {
        writeln!(out, "{name}\t  {:<9} {v4:<9} {v6:<9}", v4 + v6)?;
    }
    writeln!(out)
}
