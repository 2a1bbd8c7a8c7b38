//! Images and samplers.

use rocdev::image::{
    Addressing, ChannelOrder, ChannelType, Filter, Format, Geometry, Image, ImageError, Layout,
    Region, Sampling,
};
use rocdev::raw::Pitched;
use rocdev::{Error, Stream};
use rocdev_tests::{code_object, machine};

use crate::support::*;

const BYTES: Format = Format { order: ChannelOrder::R, channel: ChannelType::U8 };
const PLANE: Layout = Layout { geometry: Geometry::Plane, format: BYTES, size: [5, 3, 1] };
const NEAREST: Sampling =
    Sampling { normalized: false, addressing: Addressing::ClampToEdge, filter: Filter::Nearest };

/// Stores a colour in the second texel, and copies the first to the third through a sampler.
const PAINT: &str = r#"
using Descriptor = unsigned __attribute__((address_space(4)))*;
extern "C" __global__ void paint(unsigned long image, unsigned long sampler, float r, float g, float b, float a) {
  const auto i = (Descriptor)image, s = (Descriptor)sampler;
  __ockl_image_store_1D(i, 1, float4::Native_vec_{r, g, b, a});
  __ockl_image_store_1D(i, 2, __ockl_image_sample_1D(i, s, -3.0f));
}"#;

fn packed(bytes: &mut [u8], [width, height, _]: [usize; 3]) -> Pitched {
    Pitched { address: bytes.as_mut_ptr() as usize, row_pitch: width, slice_pitch: width * height }
}

fn read(stream: &Stream, image: &Image) -> Vec<u8> {
    let [width, height, depth] = image.layout().size;
    let size = [width * image.layout().format.texel_bytes(), height, depth];
    let mut bytes = vec![0; size.iter().product()];
    // SAFETY: `bytes` has room for the image, and is pageable, so the call waits.
    unsafe { stream.read_image(packed(&mut bytes, size), image, image.layout().whole()) }.unwrap();
    bytes
}

#[test]
fn fills_and_kernels_agree_on_every_format() {
    rocdev_tests::needs_images();
    let code = code_object(PAINT, &[]);
    machine("mi210").run(|| {
        let (stream, sampler) =
            (gpu(0).new_stream().unwrap(), gpu(0).new_sampler(NEAREST).unwrap());
        let paint = gpu(0).load_module(&code).unwrap().kernel("paint").unwrap();
        let formats: Vec<_> = gpu(0).image_formats(Geometry::Line).collect();
        assert!(formats.len() > 80, "{} formats", formats.len());
        for (format, _) in formats.into_iter().filter(|(_, access)| access.write) {
            use ChannelType::*;
            let colour = match format.channel {
                I8 | I16 | I32 | U8 | U16 | U32 => [1, 300, 70_000, -5i32 as u32],
                _ => [0.3f32, -0.6, 1.5, 0.8].map(f32::to_bits),
            };
            let layout = Layout { geometry: Geometry::Line, format, size: [3, 1, 1] };
            let (image, [r, g, b, a]) =
                (gpu(0).new_image(layout).unwrap(), colour.map(f32::from_bits));
            // SAFETY: the kernel stays within the image, which nothing else uses.
            unsafe {
                stream.fill_image(&image, Region { origin: [0; 3], size: [1; 3] }, colour).unwrap();
                stream
                    .launch(&paint, &ONE, (image.handle(), sampler.handle(), r, g, b, a))
                    .unwrap();
            }
            let want = format.texel(colour).unwrap().bytes().repeat(3);
            assert_eq!(read(&stream, &image), want, "{format:?}");
        }
    });
}

#[test]
fn regions_are_copied_in_order_and_dropped_images_last_until_then() {
    machine("mi210").options(["--check"]).run(|| {
        let stream = gpu(0).new_stream().unwrap();
        let volume = Layout { geometry: Geometry::Volume, size: [4, 3, 2], ..PLANE };
        let [from, to] = [volume, PLANE].map(|layout| gpu(0).new_image(layout).unwrap());
        let (mut values, address) = ((0..24).collect::<Vec<u8>>(), from.memory().address);
        // SAFETY: `values` is as large as the volume, and only this stream uses the images.
        let gate = unsafe {
            stream.write_image(&from, volume.whole(), packed(&mut values, volume.size)).unwrap();
            let gate = hold(&stream);
            stream.fill_image(&to, PLANE.whole(), [99; 4]).unwrap();
            let region = Region { origin: [1, 1, 1], size: [3, 2, 1] };
            stream.copy_image(&to, [2, 0, 0], &from, region).unwrap();
            let outside = stream.copy_image(&to, [3, 0, 0], &from, region);
            assert!(matches!(outside, Err(Error::Image(ImageError::Outside(..)))));
            gate
        };
        drop(from);
        assert!(runtime().memory().find(address).is_some());
        drop(gate);
        assert_eq!(
            read(&stream, &to),
            [99, 99, 17, 18, 19, 99, 99, 21, 22, 23, 99, 99, 99, 99, 99]
        );
    });
}

#[test]
fn a_rocr_without_images_says_so() {
    machine("mi210").env("HSA_DISABLE_IMAGE", "1").run(|| {
        assert!(matches!(gpu(0).new_image(PLANE), Err(Error::Unsupported(_))));
        assert!(matches!(gpu(0).new_sampler(NEAREST), Err(Error::Unsupported(_))));
        assert_eq!(gpu(0).image_formats(Geometry::Plane).count(), 0);
        let stream = gpu(0).new_stream().unwrap();
        assert_eq!(stream.download(&stream.upload(&[7u8; 3]).unwrap()).unwrap(), [7; 3]);
    });
}
