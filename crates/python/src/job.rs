//! A background job.

use pyo3::prelude::*;

use crate::convert::{Captured, duration, json};

#[pyclass(frozen, module = "belay_shell._native")]
pub struct Job(pub belay_shell::Job);

#[pymethods]
impl Job {
    fn id(&self) -> u32 {
        self.0.id()
    }

    fn command(&self) -> String {
        String::from_utf8_lossy(self.0.command()).into()
    }

    fn read(&self, py: Python, patience: f64) -> PyResult<Captured> {
        let patience = duration(patience)?;
        let output = py.detach(|| self.0.read(patience));
        Ok((json(&output)?, output.stdout, output.stderr))
    }

    fn wait(&self, py: Python, patience: f64) -> PyResult<Option<u8>> {
        let patience = duration(patience)?;
        Ok(py.detach(|| self.0.wait(patience)))
    }

    fn kill(&self) {
        self.0.kill();
    }
}
