//! Cargo puts the libraries on `PATH`, and `cargo test --all-targets` starts them. Without an entry
//! point and a loader of their own they would crash; with these they say what they are.

#[used]
#[unsafe(link_section = ".interp")]
static LOADER: [u8; 28] = *b"/lib64/ld-linux-x86-64.so.2\0";

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    let message = concat!(env!("CARGO_BIN_NAME"), " is a library that `rocdev run` loads\n");
    // SAFETY: the message is valid for its length, and neither call needs the C library started.
    unsafe {
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(if cfg!(test) { 0 } else { 2 })
    }
}
