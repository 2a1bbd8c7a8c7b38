//! One GPU squares each batch while another sums the batch before.
//!
//! Nothing here orders the two streams by hand: each buffer remembers the work that uses it.

use rocdev::{LaunchConfig, PinnedBuffer, Runtime};

const SOURCE: &str = r#"
extern "C" __global__ void square(unsigned* values) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] *= values[i];
}

extern "C" __global__ void sum(const unsigned* values, unsigned* total) {
  atomicAdd(total, values[blockIdx.x * blockDim.x + threadIdx.x]);
}"#;

const BATCHES: usize = 8;
const BATCH: usize = 1024;

pub(crate) fn main() -> rocdev::Result<()> {
    let runtime = Runtime::get()?;
    let (first, second) = (runtime.device(0)?, runtime.device(1)?);
    println!("{first:?} reaches {second:?} by {:?}", first.route_to(second));
    let square = first.compile_module(SOURCE, &[])?.kernel("square")?;
    let sum = second.compile_module(SOURCE, &[])?.kernel("sum")?;
    let (squaring, summing) = (first.new_stream()?, second.new_stream()?);

    let values = Vec::from_iter((0..BATCHES * BATCH).map(|at| at as u32 % 1000));
    let input = PinnedBuffer::from_slice(first, &values)?;
    let mut totals = summing.zeros::<u32>(BATCHES)?;
    let config = LaunchConfig::covering(BATCH as u32);

    for batch in 0..BATCHES {
        let mut squares = squaring.upload(&input.slice(batch * BATCH..(batch + 1) * BATCH))?;
        // SAFETY: the grid has one work-item for each element.
        unsafe { squaring.launch(&square, &config, (&mut squares,))? };
        let received = summing.upload(&squares)?;
        // SAFETY: as above, and the kernel adds to one total.
        unsafe { summing.launch(&sum, &config, (&received, totals.slice_mut(batch..)))? };
        // Both buffers are dropped here, and freed when the GPUs have finished with them.
    }

    let totals = summing.download(&totals)?;
    let expected = values.chunks(BATCH).map(|batch| batch.iter().map(|x| x * x).sum::<u32>());
    assert_eq!(totals, Vec::from_iter(expected));
    println!("sums of squares: {totals:?}");
    Ok(())
}
