//! Both protocols, driven as a kernel would drive them, with the C library as the reference.

use std::ffi::CString;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rocdev_printf::{Error, Formats, Messages, Output, Sink, empty_buffer_header};

/// The most bytes in one message, and in the text of one call.
const LIMIT: usize = 16 << 20;

fn string(text: &str) -> Vec<u64> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(8), 0);
    bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect()
}

/// One lane in the middle of a call.
struct Lane {
    descriptor: u64,
    unsent: Vec<u64>,
}

impl Lane {
    fn new(control: u64, format: &str, arguments: &[u64]) -> Self {
        Self { descriptor: 1, unsent: [&[control], &string(format)[..], arguments].concat() }
    }

    fn send(&mut self, messages: &mut Messages) -> Option<Output> {
        let count = self.unsent.len().min(7);
        let end = u64::from(count == self.unsent.len()) << 1;
        let mut payload = [self.descriptor & !0xe0 | (count as u64) << 5 | end; 8];
        payload[1..=count].copy_from_slice(self.unsent.drain(..count).as_slice());
        let served = messages.serve(&payload);
        self.descriptor = served.reply[0];
        served.output
    }
}

/// The text of one call, or `None` if it failed.
fn printf(format: &str, arguments: &[u64]) -> Option<String> {
    let (mut lane, mut messages, mut output) =
        (Lane::new(0, format, arguments), Messages::default(), None);
    while !lane.unsent.is_empty() {
        output = lane.send(&mut messages);
    }
    let text = output.map(|output| String::from_utf8_lossy(&output.text).into_owned());
    assert!(text.is_some() || lane.descriptor as i64 == -1);
    text
}

macro_rules! c_printf {
    ($format:expr, $value:expr) => {{
        let (format, mut text) = (CString::new($format.as_str()).unwrap(), [0u8; 2048]);
        // SAFETY: the buffer's size is passed, and the format takes exactly this one argument.
        let length = unsafe {
            libc::snprintf(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), $value)
        };
        Some(String::from_utf8_lossy(&text[..length as usize]).into_owned())
    }};
}

fn buffer(records: &[&[u8]]) -> Vec<u8> {
    let mut buffer = [&empty_buffer_header(4096)[..], &records.concat()].concat();
    let used = buffer.len() as u32 - 8;
    buffer[..4].copy_from_slice(&used.to_le_bytes());
    buffer.resize(4096, 0xaa);
    buffer
}

fn texts(formats: &Formats, buffer: &[u8]) -> Vec<Result<String, Error>> {
    formats.records(buffer).map(|output| Ok(String::from_utf8(output?.text).unwrap())).collect()
}

#[test]
fn strings_are_stepped_over_by_their_stored_length() {
    let arguments = [string("a string of three words"), string("x"), vec![7]].concat();
    assert_eq!(printf("%.2s|%20s|%d", &arguments).unwrap(), format!("a |{:>20}|7", "x"));
}

#[test]
fn unusual_formats() {
    let negative = |value: i32| u64::from(value as u32);
    assert_eq!(printf("%*d|%.*f|", &[negative(-4), 1, negative(-1), 0]).unwrap(), "1   |0.000000|");
    assert_eq!(printf("a%nb %d%% %y", &[0xdead, 5]).unwrap(), "ab 5% %y");
    assert_eq!(printf("%d and %d more", &[1]).unwrap(), "1 and ");
    assert_eq!(printf("%.70000f", &[0]).unwrap().len(), 70002);
    assert_eq!(printf("%2000000000d", &[1]), None);
    assert_eq!(printf("%.*f", &[LIMIT as u64 + 1, 1]), None);
}

#[test]
fn interleaved_lanes_keep_their_own_messages() {
    let mut messages = Messages::default();
    let format = "-".repeat(100) + "%d";
    let mut lanes: Vec<_> = (0..2).map(|lane| Lane::new(lane, &format, &[lane])).collect();
    let outputs: Vec<_> = (0..6)
        .filter_map(|turn| lanes[turn % 2].send(&mut messages))
        .map(|output| (output.stream, output.text))
        .collect();
    let expected = [(Sink::Stdout, "0"), (Sink::Stderr, "1")]
        .map(|(stream, end)| (stream, format.replace("%d", end).into_bytes()));
    assert_eq!(outputs, expected);
    assert_eq!(lanes[0].descriptor, 101);
}

#[test]
fn an_endless_message_is_dropped() {
    let (mut messages, mut descriptor) = (Messages::default(), 7 << 5 | 1);
    for _ in 0..LIMIT / 56 + 2 {
        descriptor = messages.serve(&[descriptor, 0, 0, 0, 0, 0, 0, 0]).reply[0];
    }
    let served = messages.serve(&[descriptor | 2; 8]);
    assert_eq!((served.reply[0] as i64, served.output), (-1, None));
}

#[test]
fn buffered_hip_records() {
    let formats = Formats::parse(&["0:0:1f,n: %d, ok\n"]).unwrap();
    let constant =
        [&(20u32 << 2 | 2).to_le_bytes()[..], &0x1fu64.to_le_bytes(), &9u64.to_le_bytes()];
    let inline = [&(20u32 << 2).to_le_bytes()[..], b"<%s>\0\0\0\0", b"in\0\0\0\0\0\0"];
    let overlong = (400u32 << 2).to_le_bytes();
    assert_eq!(
        texts(&formats, &buffer(&[&constant.concat(), &inline.concat(), &overlong])),
        [Ok("n: 9, ok\n".into()), Ok("<in>".into()), Err(Error::Truncated)]
    );
}

#[test]
fn buffered_opencl_records() {
    let formats = Formats::parse(&["1:3:8:16:4:%s\\72 %.1v3hlf %v4hhd\\n"]).unwrap();
    let floats = [1f32, 2.5, -3.0, 99.0].map(f32::to_le_bytes).concat();
    let record = [&1u32.to_le_bytes()[..], b"value\0\0\0", &floats, &[1, 2, 255, 4]].concat();
    assert_eq!(
        texts(&formats, &buffer(&[&record, &7u32.to_le_bytes()])),
        [Ok("value: 1.0,2.5,-3.0 1,2,-1,4\n".into()), Err(Error::UnknownFormat(7))]
    );
    assert!(matches!(Formats::parse(&["1:2:4:%d"]), Err(Error::BadFormatEntry(_))));
}

#[test]
fn an_id_that_two_formats_share_prints_neither() {
    let formats = Formats::parse(&["1:0:apples", "1:0:pears", "2:0:same", "2:0:same"]).unwrap();
    assert_eq!(
        texts(&formats, &buffer(&[&2u32.to_le_bytes(), &1u32.to_le_bytes()])),
        [Ok("same".into()), Err(Error::AmbiguousFormat(1))]
    );
}

fn doubles() -> impl Strategy<Value = f64> {
    // Sixteenths give many exact ties.
    prop_oneof![prop::num::f64::ANY, (-4000..4000).prop_map(|n| f64::from(n) / 16.0), -1e-3..1e-3]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn integers_match_the_c_library(
        format in "%[-+ #0]{0,3}([1-9][0-9]?)?(\\.[0-9]{0,2})?((hh|h|l|ll|z)?[diouxX]|p|c)",
        word in prop_oneof![any::<u64>(), 0..3u64],
    ) {
        prop_assert_eq!(printf(&format, &[word]), c_printf!(format, word));
    }

    #[test]
    fn doubles_match_the_c_library(
        format in "%[-+ #0]{0,3}([1-9][0-9]?)?(\\.[0-9]{0,2})?l?[fFeEgGaA]",
        value in doubles(),
    ) {
        prop_assert_eq!(printf(&format, &[value.to_bits()]), c_printf!(format, value));
    }

    #[test]
    fn any_call_stays_within_the_limit(format in "[%*.0-9vhlsdfgn ]{0,12}", words: [u16; 3]) {
        let text = printf(&format, &words.map(u64::from));
        prop_assert!(text.is_none_or(|text| text.len() <= 3 * LIMIT));
    }

    #[test]
    fn any_packets_are_answered(payloads: [[u8; 8]; 8]) {
        let mut messages = Messages::default();
        for payload in payloads {
            let served = messages.serve(&payload.map(u64::from));
            prop_assert!(served.output.is_none_or(|output| output.text.len() as u64 == served.reply[0]));
        }
    }

    #[test]
    fn any_buffer_ends(entry in "[01]:[0-2]:[0-9:,]{0,6}[%v2-4hldsf]{0,8}", words: [u8; 12]) {
        let bytes = words.map(|word| u32::from(word % 67).to_le_bytes()).concat();
        let formats = Formats::parse(&[entry]).unwrap_or_default();
        prop_assert!(formats.records(&bytes).count() <= words.len() - 2);
    }
}
