//! Sizes past 2³¹ and offsets past 2³² bytes. `make test-large` runs these.

use crate::fixture::{METHODS, call, open_block, start_or_skip};
use openclruntime::ErrorKind;
use openclruntime::host::{ElementType, Key};
use openclruntime::standalone::Variable;
use openclruntime::store::EntryPoint::*;

fn check_array_of(bytes: i64) {
    let size = [4099, 1021, bytes / (4099 * 1021) + 3];
    let pattern: Vec<u8> = (0..251 * 4096).map(|n| (n % 251 + 1) as u8).collect();
    for method in METHODS {
        let Some(mut simulation) = start_or_skip("copy", method) else {
            continue;
        };
        simulation.add_block(0, open_block(size, 1)).unwrap();
        let variable = simulation
            .mesh
            .add_variable(Variable {
                timelevels: 2,
                ..Variable::new("u", ElementType::U8)
            })
            .unwrap();
        simulation.allocate_all(variable, 0).unwrap();
        let u = Key {
            variable,
            ..Key::default()
        };
        if let Err(error) =
            simulation.call(CreateVariables, &[u, u.at(1)].map(crate::fixture::entry))
        {
            assert_eq!(error.kind, ErrorKind::OutOfMemory);
            return eprintln!("skipped: {error}");
        }
        for chunk in simulation
            .update::<u8>(u.at(1))
            .unwrap()
            .chunks_mut(pattern.len())
        {
            chunk.copy_from_slice(&pattern[..chunk.len()]);
        }
        call(&mut simulation, CopyFromPast, &[u]);

        call(&mut simulation, CopyPreSync, &[u]);
        let last_sent = (size[0] * size[1] * (size[2] - 1) - size[0] - 2) as usize;
        let on_host = simulation
            .runtime
            .store
            .array(u)
            .unwrap()
            .memory
            .part(last_sent, 2)
            .to_vec();
        assert_eq!(on_host, [pattern[last_sent % pattern.len()], 0], "{method}");

        let all = simulation.read::<u8>(u).unwrap();
        assert!(
            all.chunks(pattern.len())
                .all(|chunk| *chunk == pattern[..chunk.len()]),
            "{method}"
        );
    }
}

#[test]
#[ignore = "needs gigabytes"]
fn large_copies_of_more_than_2_gib() {
    check_array_of(1 << 31);
}

#[test]
#[ignore = "needs gigabytes"]
fn large_offsets_past_4_gib() {
    check_array_of(1 << 32);
}
