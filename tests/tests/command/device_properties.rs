//! What `hipGetDeviceProperties` answers on the built-in machines.

use std::ffi::CStr;

use hip_sys::hipDeviceProp_tR0600 as Properties;
use libloading::Library;
use rocdev_tests::{machine, side_by_side};

fn print_properties() {
    let mut gpu = Properties::default();
    // SAFETY: this is HIP, with the header's signature, and both names are C strings.
    let [name, target] = unsafe {
        let hip = Library::new("libamdhip64.so.6").unwrap();
        let get =
            hip.get::<extern "C" fn(&mut Properties, i32) -> i32>(c"hipGetDevicePropertiesR0600");
        assert_eq!(get.unwrap()(&mut gpu, 0), 0);
        [&gpu.name, &gpu.gcnArchName].map(|text| format!("{:?}", CStr::from_ptr(text.as_ptr())))
    };
    // Each field begins a line that is indented once.
    let text = format!("{gpu:#?}")
        .replace("\n        ", "")
        .replace("\n    ]", "]")
        .replace("\n    }", "}");
    for (field, value) in text.lines().filter_map(|line| line.trim().split_once(": ")) {
        let value = value.replace(' ', "").replace(",]", "]").replace(",}", "}");
        let value = match field {
            "name" => &name,
            "gcnArchName" => &target,
            _ if value.starts_with("0x") && value.contains(|c| !"0x,".contains(c)) => "an address",
            _ => value.trim_end_matches(','),
        };
        println!("{field} = {value}");
    }
}

#[test]
fn every_field_matches_its_snapshot() {
    rocdev_tests::needs_simulator("the built-in machines");
    let machines = sim_machine::Machine::built_in_names();
    insta::assert_snapshot!(
        "hip",
        side_by_side(machines, |name| machine(name).run(print_properties))
    );
}
