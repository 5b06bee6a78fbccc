//! Output and checkpoints. Carpet's writers ask whether a group has storage just before they
//! read it, which is the one sign of what is due.

use super::Thorn;
use super::declaration::Effect;
use crate::Result;
use crate::store::Intent;

/// The implementations whose output methods are known to ask.
const ASKING_METHODS: [&str; 4] = ["IOASCII", "IOBasic", "IOHDF5", "IOScalar"];

impl Thorn {
    pub fn begin_output(&mut self) {
        self.output_depth += 1;
    }

    pub fn end_output(&mut self) {
        self.output_depth -= 1;
    }

    /// A method is about to write a triggered variable, or whatever it finds due.
    pub fn output_method(&mut self, implementation: &str, variable: Option<i32>) -> Result<()> {
        if !ASKING_METHODS
            .iter()
            .any(|known| known.eq_ignore_ascii_case(implementation))
        {
            let reads = self.held_whole(Intent::Read, |_| true);
            return self.give_host(&format!("output by {implementation}"), &reads);
        }
        match variable {
            Some(variable) => {
                self.fetch_for_output(self.variables[self.variables.checked(variable)?].group)
            }
            None => Ok(()),
        }
    }

    /// Whether `storage_queried` has anything to do.
    pub fn is_watching_queries(&self) -> bool {
        let effect = self.routines.current().map(|routine| &routine.effect);
        self.output_depth > 0 || matches!(effect, Some(Effect::Queried | Effect::Checkpoint))
    }

    pub fn storage_queried(&mut self, group: i32) -> Result<()> {
        if self.output_depth > 0 {
            return self.fetch_for_output(group);
        }
        let Some(routine) = self
            .routines
            .current()
            .filter(|_| self.is_watching_queries())
            .cloned()
        else {
            return Ok(());
        };
        self.routines.is_checkpointing |= routine.effect == Effect::Checkpoint;
        let reads = self.held_whole(Intent::Read, |key| {
            self.variables[key.variable].group == group
        });
        self.give_host(&routine.name, &reads)
    }

    fn fetch_for_output(&mut self, group: i32) -> Result<()> {
        let writers = ["CarpetIOASCII", "CarpetIOHDF5"];
        // Reductions over several levels interpolate in time.
        let needs_past = self.flesh.position().levels > 1
            || writers
                .iter()
                .any(|thorn| self.flesh.is_set(thorn, "output_all_timelevels"));
        let reads = self.held_whole(Intent::Read, |key| {
            self.variables[key.variable].group == group && (needs_past || key.timelevel == 0)
        });
        self.give_host("output", &reads)
    }
}
