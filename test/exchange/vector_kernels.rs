//! Pack kernels that take their array as vectors, on a host's array that is not aligned for those.

use crate::quantity::{Home, Quantity, decompose, everything, periodic, variable};
use crate::world::{name_case, on_ranks};
use openclruntime::host::ElementType;
use openclruntime::standalone::*;
use openclruntime::store::Side;

const SOURCE: &str = concat!(include_str!("pack.cl"), include_str!("vector_kernels.cl"));

#[test]
fn an_array_is_aligned_for_either_pack_kernel() {
    on_ranks(2, |world| {
        for options in [["-DT=long4", "-DT=long"], ["-DT=long", "-DT=long4"]] {
            name_case(options);
            let (mut pages, domain) = (Vec::new(), periodic([8, 3, 1], [1, 1, 0]));
            let simulation = &mut world.set_up(&world.all, ["auto", "map"]);
            let model = decompose(simulation, domain, Partition::default());
            let variable = Variable {
                components: 2,
                ..variable(simulation, ElementType::I64)
            };
            let mut quantity = Quantity::new(simulation, &model, variable);
            let [pack, unpack] = [("pack_as", options[0]), ("unpack_as", options[1])]
                .map(|(name, options)| simulation.compile(SOURCE, name, options).unwrap());
            quantity.field.kernels = Some(PackKernels {
                pack,
                unpack,
                bytes_per_point: [8; 27],
            });
            quantity.travelling = Some(std::array::from_fn(|direction| 1 << (direction % 2)));
            quantity.home = Home::Caller {
                lifetime_known: true,
            };
            // Eight bytes past a page, which does for a buffer on the array, but not for a vector.
            quantity.register(simulation, &mut pages);
            quantity.fill(simulation, Side::Host);
            let stencil = everything().stencil(&domain);
            let plan = simulation.create_exchange(everything(), &[quantity.field]);
            simulation.exchange(plan.unwrap()).unwrap();
            quantity.check(simulation, Side::Host, &[stencil]);
        }
    });
}
