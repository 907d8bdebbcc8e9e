//! `ping`

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use belay_gate::Error;
use belay_gate::diagnostics::{Family, MESSAGE_LENGTH, Pinger, Reply};
use bstr::ByteSlice;

use crate::files::outcome::Explain;
use crate::support::count::{parse_count, parse_duration};
use crate::support::options::Parsed;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const PING: Utility = Utility {
    name: "ping",
    summary: "time a few echo requests to one host",
    usage: "[OPTION]... HOST",
    options: Flag::ROWS,
    failure_status: 2,
    main,
};

options! { enum Flag {
    Count = "-c --count=N", "send N requests, at most 100; the default is 4";
    Interval = "-i --interval=TIME", "send one every TIME, from 0.2 to 60 seconds; the default is 1";
    Wait = "-W --wait=TIME", "wait TIME for the last reply, from 0.1 to 30 seconds; the default is 1";
    Quiet = "-q --quiet", "print only the totals";
    V4 = "-4 --ipv4", "use IPv4";
    V6 = "-6 --ipv6", "use IPv6";
    Numeric = "-n", "show addresses as numbers, which is always so";
    Flood = "-f", "refused";
    Broadcast = "-b", "refused";
}}

const MOST_REQUESTS: u16 = 100;

struct Run<'a> {
    context: &'a Context<'a>,
    pinger: Pinger,
    /// How replies name the host.
    source: String,
    is_quiet: bool,
    /// When each request was sent, until it is answered.
    awaited: Vec<Option<Instant>>,
    /// In milliseconds.
    round_trips: Vec<f64>,
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    if parsed.has(Flag::Flood) || parsed.has(Flag::Broadcast) {
        return Err(Failure::fatal("flooding and broadcasting are refused"));
    }
    let [host] = parsed.operands[..] else { return Err(Failure::usage("give one host")) };
    let count = count(context, &parsed)?;
    let interval = seconds(context, parsed.value(Flag::Interval), 0.2..=60.0)?;
    let wait = seconds(context, parsed.value(Flag::Wait), 0.1..=30.0)?;
    let family = parsed
        .last_of(&[Flag::V4, Flag::V6])
        .map(|flag| if flag == Flag::V4 { Family::V4 } else { Family::V6 });
    let name = host.as_bstr().to_string();
    let target = context.caller.ping_target(host, family).explain(|| name.clone())?;
    let target =
        target.ok_or_else(|| Failure::fatal(format_args!("{name}: Name or service not known")))?;
    if !target.is_one_host() {
        return Err(Failure::fatal(format_args!(
            "{name} is refused: it is not the address of one host"
        )));
    }
    let address = target.address();
    let mut run = Run {
        context,
        pinger: target.connect().explain(|| format!("cannot open an ICMP socket to {address}"))?,
        source: if name == address.to_string() {
            name.clone()
        } else {
            format!("{name} ({address})")
        },
        is_quiet: parsed.has(Flag::Quiet),
        awaited: Vec::new(),
        round_trips: Vec::new(),
    };
    let size = if address.is_ipv4() { "56(84) bytes of data." } else { "56 data bytes" };
    writeln!(context.out, "PING {name} ({address}) {size}")?;
    let start = Instant::now();
    for sequence in 1..=count {
        run.exchange(sequence, if sequence == count { wait } else { interval }, sequence == count)?;
    }
    run.print_totals(&name, start.elapsed())
}

fn invalid(text: &[u8]) -> Failure {
    Failure::fatal(format_args!("invalid argument: {}", quote::always(text)))
}

fn count(context: &Context, parsed: &Parsed<Flag>) -> Result<u16> {
    let Some(text) = parsed.value(Flag::Count) else { return Ok(4) };
    match parse_count(text).map(u16::try_from) {
        Ok(Ok(0)) | Err(_) => Err(invalid(text)),
        Ok(Ok(count @ ..=MOST_REQUESTS)) => Ok(count),
        Ok(_) => context
            .warn(format_args!("sending only {MOST_REQUESTS} requests"))
            .map(|()| MOST_REQUESTS),
    }
}

/// A time such as `2`, `0.5s` or `500ms`, brought within bounds.
fn seconds(
    context: &Context,
    text: Option<&[u8]>,
    bounds: RangeInclusive<f64>,
) -> Result<Duration> {
    let text = text.unwrap_or(b"1");
    let (number, parts) = text.strip_suffix(b"ms").map_or((text, 1), |number| (number, 1000));
    let asked = (parse_duration(number).ok_or_else(|| invalid(text))? / parts).as_secs_f64();
    let granted = asked.clamp(*bounds.start(), *bounds.end());
    if (granted - asked).abs() > 1e-6 {
        context
            .warn(format_args!("using {granted} seconds rather than {}", quote::always(text)))?;
    }
    Ok(Duration::from_secs_f64(granted))
}

impl Run<'_> {
    /// Sends one request, and takes replies for `period`.
    fn exchange(&mut self, sequence: u16, period: Duration, is_last: bool) -> Result {
        self.context.out.flush()?;
        let sent = Instant::now();
        self.awaited.push(Some(sent));
        if let Err(error) = self.pinger.send(sequence) {
            self.context.warn(format_args!("sendmsg: {}", error.unless_stopped()?))?;
        }
        while let Some(left) = period.checked_sub(sent.elapsed())
            && !(is_last && self.round_trips.len() == self.awaited.len())
        {
            match self.pinger.receive(left, self.context.task()) {
                Ok(Some(reply)) => self.note(reply)?,
                Ok(None) => {}
                Err(Error::Stopped(stop)) => return Err(stop.into()),
                Err(error) => {
                    self.context.warn(format_args!("icmp_seq={sequence}: {error}"))?;
                    self.context.task().sleep(left)?;
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, Reply { sequence, hops_left }: Reply) -> Result {
        let place =
            usize::from(sequence).checked_sub(1).and_then(|index| self.awaited.get_mut(index));
        let Some(sent) = place.and_then(Option::take) else { return Ok(()) };
        let time = sent.elapsed().as_secs_f64() * 1000.0;
        self.round_trips.push(time);
        if !self.is_quiet {
            let hops = hops_left.map(|hops| format!(" ttl={hops}")).unwrap_or_default();
            let places = [1.0, 10.0, 100.0].iter().filter(|&&bound| time < bound).count();
            let (out, source) = (&self.context.out, &self.source);
            writeln!(
                out,
                "{MESSAGE_LENGTH} bytes from {source}: icmp_seq={sequence}{hops} time={time:.places$} ms"
            )?;
        }
        self.context.out.flush()
    }

    fn print_totals(&self, name: &str, elapsed: Duration) -> Result {
        let (out, times) = (&self.context.out, &self.round_trips);
        let (sent, received) = (self.awaited.len(), times.len());
        let loss = ((sent - received) * 1_000_000 / sent) as f64 / 10_000.0;
        writeln!(out, "\n--- {name} ping statistics ---")?;
        writeln!(
            out,
            "{sent} packets transmitted, {received} received, {loss}% packet loss, time {}ms",
            elapsed.as_millis()
        )?;
        if times.is_empty() {
            self.context.set_status(1);
            return writeln!(out);
        }
        let mean = times.iter().sum::<f64>() / received as f64;
        let spread =
            (times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / received as f64).sqrt();
        let (least, most) = times
            .iter()
            .fold((mean, mean), |(least, most), &time| (least.min(time), most.max(time)));
        writeln!(out, "rtt min/avg/max/mdev = {least:.3}/{mean:.3}/{most:.3}/{spread:.3} ms")
    }
}
