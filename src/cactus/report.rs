//! The closing report, and the files in `IO::out_dir`.

use super::Thorn;
use crate::Result;
use crate::device::all_devices;
use std::fmt::Write;
use std::path::PathBuf;

impl Thorn {
    /// This rank's transfers and kernels so far, and the routines that are worth declaring.
    pub fn report(&self) -> String {
        let mut text = self.runtime.store.counters.to_string();
        let mut costs: Vec<_> = self
            .routines
            .costs
            .iter()
            .filter(|(_, cost)| cost.bytes > 0)
            .collect();
        costs.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.bytes));
        if !costs.is_empty() {
            text += "These routines were assumed to read and write everything. Once you know what one\n\
                     touches, add its line to OpenCLRunTime::host_routines:\n";
        }
        for (name, cost) in costs {
            let form = match cost.has_clauses {
                true => "scheduled (if its READS and WRITES are complete)",
                false => "reads NAME(REGION) ... writes NAME(REGION) ... (or: nothing)",
            };
            let _ = writeln!(
                text,
                "  {name}: {form}\n    cost {} bytes in {} calls",
                cost.bytes, cost.calls
            );
        }
        for (declaration, _) in self
            .routines
            .declared
            .iter()
            .filter(|(_, is_used)| !is_used)
        {
            let _ = writeln!(
                text,
                "No routine has matched {} in host_routines",
                declaration.pattern
            );
        }
        text
    }

    pub(super) fn write_report(&self) {
        self.write_file(
            &format!("opencl-report.{}.txt", self.runtime.comm.rank()),
            &self.report(),
        );
    }

    /// Other thorns' routines may follow, so the host gets everything.
    pub fn close(mut self) -> Result<()> {
        self.write_report();
        if self.is_heard() {
            log::info!(
                "report of rank {}\n{}",
                self.runtime.comm.rank(),
                self.report().trim_end()
            );
        }
        self.release_all("shutdown")
    }

    pub(super) fn write_inventory(&self) {
        if self.runtime.comm.rank() == 0 {
            let devices = all_devices().unwrap_or_default();
            let lines: String = devices.iter().map(|device| format!("{device}\n")).collect();
            self.write_file(
                "opencl.txt",
                &format!("{lines}Rank 0 uses {}\n", self.runtime.store.device.info),
            );
        }
    }

    /// A large run should not leave a file for every rank unasked.
    fn is_heard(&self) -> bool {
        let settings = &self.runtime.settings;
        self.runtime.comm.rank() == 0 || settings.verbose || settings.accelerator.verbose
    }

    pub(super) fn output_folder(&self) -> Option<PathBuf> {
        self.flesh.parameter("IOUtil", "out_dir").map(PathBuf::from)
    }

    /// A file that cannot be written is no reason to stop a run.
    fn write_file(&self, name: &str, text: &str) {
        let Some(directory) = self.output_folder().filter(|_| self.is_heard()) else {
            return;
        };
        let path = directory.join(name);
        if let Err(error) = std::fs::write(&path, text) {
            log::warn!("cannot write {}: {error}", path.display());
        }
    }
}
