//! `y = a * x + y` on the first GPU, timed by the GPU's clock.

use rocdev::{LaunchConfig, Runtime};

const SOURCE: &str = r#"
extern "C" __global__ void saxpy(unsigned n, float a, const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}"#;

pub(crate) fn main() -> rocdev::Result<()> {
    let gpu = Runtime::get()?.device(0)?;
    let saxpy = gpu.compile_module(SOURCE, &[])?.kernel("saxpy")?;
    let stream = gpu.new_stream()?;

    let n = 100_000u32;
    let x = stream.upload(&Vec::from_iter((0..n).map(|i| i as f32)))?;
    let mut y = stream.upload(&vec![1.0f32; n as usize])?;

    let start = stream.timed_event()?;
    // SAFETY: the kernel reads `n` elements of `x` and updates `n` of `y`.
    unsafe { stream.launch(&saxpy, &LaunchConfig::covering(n), (n, 2.0f32, &x, &mut y))? };
    let end = stream.timed_event()?;

    let y = stream.download(&y)?;
    assert!((0..n).all(|i| y[i as usize] == (2 * i + 1) as f32));
    println!("saxpy of {n} elements took {:?} on {gpu:?}", end.duration_since(&start)?);
    Ok(())
}
