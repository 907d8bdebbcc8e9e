//! The choices for one run, with the token that cancels it.

use belay_shell::{CancelToken, Channel};
use pyo3::prelude::*;

use crate::convert::{call_back, duration};

#[pyclass(frozen, module = "belay_shell._native")]
pub struct RunOptions {
    pub options: belay_shell::RunOptions,
    token: CancelToken,
}

#[pymethods]
impl RunOptions {
    #[new]
    fn new(
        input: Option<&[u8]>,
        timeout: Option<f64>,
        output_limit: Option<usize>,
        on_output: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        use belay_shell::RunOptions as Options;
        let token = CancelToken::new();
        let mut options = Options::new().cancel_token(&token);
        options = input.into_iter().fold(options, Options::input);
        options = timeout.map(duration).transpose()?.into_iter().fold(options, Options::timeout);
        options = output_limit.into_iter().fold(options, Options::output_limit);
        if let Some(function) = on_output {
            options = options.on_output(move |channel, bytes| {
                let name = if channel == Channel::Stdout { "stdout" } else { "stderr" };
                call_back(&function, |function| function.call1((name, bytes)).map(drop));
            });
        }
        Ok(Self { options, token })
    }

    fn cancel(&self) {
        self.token.cancel();
    }
}
