//! Runs one utility with no shell: `multicall cat -n file`.

use std::os::unix::ffi::OsStringExt;

use belay_gate::{Caller, Gate, Stop, Stream};
use belay_utilities::{Finished, Launch, Launched, Parent};

struct Host;

impl Parent for Host {
    fn variable(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.environment().into_iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    fn environment(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        std::env::vars_os().map(|(key, value)| (key.into_vec(), value.into_vec())).collect()
    }

    fn launch(&self, launch: Launch) -> Result<Launched, Stop> {
        let Some(utility) = belay_utilities::find(&launch.words[0]) else {
            return Ok(Launched::NotFound);
        };
        Ok(Launched::Exited(match utility.run(launch.words, &launch.caller, self)? {
            Finished::Status(status) => status,
            Finished::Declined { message, status } => {
                eprintln!("{message}");
                status
            }
        }))
    }
}

fn main() {
    let mut caller = Caller::new(
        Gate::new(&belay_gate::Config { finds_policy_files: true, ..Default::default() })
            .expect("a working folder"),
    );
    for number in 0..3 {
        caller.set_descriptor(number, Stream::standard(number));
    }
    let words: Vec<_> = std::env::args_os().skip(1).map(OsStringExt::into_vec).collect();
    std::process::exit(match Host.launch(Launch { words: &words, caller, environment: None }) {
        Ok(Launched::Exited(status)) => status.into(),
        Ok(_) => 127,
        Err(stop) => stop.status().into(),
    });
}
