//! The closing table.

use super::{Counters, Traffic};
use std::fmt::{Display, Formatter, Result};

impl Display for Counters {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (mut causes, variables, kernels) =
            (self.by_cause(), self.by_variable(), self.by_kernel());
        causes.push(("total", self.total()));
        let names = causes.iter().chain(&variables).map(|row| row.0);
        let names = names.chain(kernels.iter().map(|row| row.0));
        let width = names.map(str::len).fold(22, usize::max) + 2;

        traffic_table(f, "Transfers by cause", &causes, width)?;
        traffic_table(f, "Transfers by variable", &variables, width)?;
        if !kernels.is_empty() {
            writeln!(
                f,
                "{:width$}{:>18}{:>18}",
                "Kernels", "launches", "seconds waited"
            )?;
        }
        for (name, kernel) in kernels {
            let (name, seconds) = (format!("  {name}"), kernel.time.as_secs_f64());
            writeln!(f, "{name:width$}{:>18}{seconds:>18.4}", kernel.launches)?;
        }
        if self.evictions > 0 {
            writeln!(
                f,
                "The device was full: {} arrays went back to the host",
                self.evictions
            )?;
        }
        Ok(())
    }
}

fn traffic_table(
    f: &mut Formatter<'_>,
    title: &str,
    rows: &[(&str, Traffic)],
    width: usize,
) -> Result {
    if !rows.is_empty() {
        let [up, down, time] = ["bytes to device", "bytes to host", "seconds"];
        writeln!(f, "{title:width$}{up:>18}{down:>18}{time:>10}")?;
    }
    rows.iter().try_for_each(
        |(
            name,
            Traffic {
                to_device,
                to_host,
                time,
            },
        )| {
            let (name, seconds) = (format!("  {name}"), time.as_secs_f64());
            writeln!(
                f,
                "{name:width$}{to_device:>18}{to_host:>18}{seconds:>10.4}"
            )
        },
    )
}
