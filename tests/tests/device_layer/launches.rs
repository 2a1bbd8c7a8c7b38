//! Modules, and the checks made on a launch.

use rocdev::{Address, Error, Grid, LaunchConfig, LaunchError, code_object};
use rocdev_tests::machine;

use crate::support::*;

#[test]
fn a_wrong_argument_is_named() {
    machine("mi210").run(|| {
        let (stream, add) = (gpu(0).new_stream().unwrap(), kernel(gpu(0), "add"));
        let mut values = stream.zeros::<i32>(1).unwrap();
        // SAFETY: none of these launches starts.
        let refusals = unsafe {
            [
                stream.launch(&add, &ONE, (1u32, &mut values)),
                stream.launch(&add, &ONE, (1usize, &mut values, 1)),
                stream.launch(&add, &ONE, (1u32, 0usize, 1)),
                stream.launch(&add, &ONE, (1u32, Address(0), &values)),
            ]
        };
        assert_eq!(
            refusals.map(|refusal| refusal.unwrap_err().to_string()),
            [
                "cannot launch add: it takes 3 arguments, not 2",
                "cannot launch add: argument 0 must be a value of 4 bytes, not a value of 8 bytes",
                "cannot launch add: argument 1 must be a buffer, not a value of 8 bytes",
                "cannot launch add: argument 2 must be a value of 4 bytes, not a buffer",
            ]
        );
    });
}

#[test]
fn shapes_that_hardware_cannot_run_are_refused() {
    machine("mi210").run(|| {
        let nothing = kernel(gpu(0), "nothing");
        let check = |config: LaunchConfig| config.check(&nothing);
        assert_eq!(check(LaunchConfig::new(0, 64)), Err(LaunchError::Empty));
        assert_eq!(check(LaunchConfig::new(1 << 24, 256)), Err(LaunchError::GridTooLarge));
        let cube = LaunchConfig { group: [32, 32, 2], ..ONE };
        assert_eq!(check(cube), Err(LaunchError::GroupTooLarge([32, 32, 2])));
        let partial = LaunchConfig { grid: Grid::Items([100, 1, 1]), ..LaunchConfig::new(1, 64) };
        assert_eq!(check(partial), Err(LaunchError::PartialGroup));
        let needed = LaunchError::TooMuchSharedMemory { needed: 65_537, limit: 65_536 };
        assert_eq!(check(ONE.with_shared_bytes(65_537)), Err(needed));
        assert_eq!(check(LaunchConfig::new((1 << 22) - 1, 1024).with_shared_bytes(65_536)), Ok(()));
    });
}

#[test]
fn a_module_stays_loaded_until_its_work_is_done() {
    machine("mi210").run(|| {
        let (stream, module) = (gpu(0).new_stream().unwrap(), gpu(0).load_module(code()).unwrap());
        let (mut out, gate) = (stream.zeros::<i32>(2).unwrap(), hold(&stream));
        let counter = module.variable("counter").unwrap().address();
        for at in 0..2 {
            let take = module.kernel("take_counter").unwrap();
            // SAFETY: the kernel writes one element.
            unsafe { stream.launch(&take, &ONE, (out.slice_mut(at..),)) }.unwrap();
        }
        drop(module);
        assert!(runtime().memory().find(counter).is_none());
        drop(gate);
        assert_eq!(stream.download(&out).unwrap(), [5, 6]);
    });
}

#[test]
fn code_that_cannot_be_used_gives_the_cause() {
    let foreign = rocdev_tests::code_object("__global__ void k() {}", &["--offload-arch=gfx1100"]);
    machine("mi210-dual-socket").run(|| {
        let refusal = gpu(0).load_module(&foreign).unwrap_err();
        assert!(matches!(refusal, Error::CodeObject(code_object::Error::NoCodeForDevice { .. })));
        assert!(matches!(
            gpu(0).load_module(&code()[..code().len() / 2]),
            Err(Error::CodeObject(_))
        ));
        let missing = gpu(0).load_module(code()).unwrap().kernel("counter").unwrap_err();
        assert_eq!(missing.to_string(), "the module has no kernel named \"counter\"");
        // SAFETY: the launch does not start.
        let elsewhere =
            unsafe { gpu(1).new_stream().unwrap().launch(&kernel(gpu(0), "nothing"), &ONE, ()) };
        assert!(matches!(elsewhere, Err(Error::WrongDevice { found: 0, expected: 1, .. })));
    });
}

#[test]
fn source_that_does_not_compile_gives_the_diagnostics() {
    machine("mi210").run(|| {
        let refusal = gpu(0).compile_module("__global__ void k() { WHAT; }", &["-DWHAT=oops"]);
        assert!(refusal.unwrap_err().to_string().contains("undeclared identifier 'oops'"));
    });
}

#[test]
fn buffered_printf_needs_no_hostcall() {
    let source =
        r#"extern "C" __global__ void greet(int n) { printf("%s number %d\n", "hello", n); }"#;
    let code = rocdev_tests::code_object(source, &["-mprintf-kind=buffered"]);
    let outcome = mi210_with("pcie_atomics = false").run(|| {
        let greet = gpu(0).load_module(&code).unwrap().kernel("greet").unwrap();
        // SAFETY: the kernel only prints.
        unsafe { gpu(0).new_stream().unwrap().launch(&greet, &ONE, (3,)) }.unwrap();
    });
    assert!(outcome.stdout.contains("hello number 3\n"), "{outcome}");
}
