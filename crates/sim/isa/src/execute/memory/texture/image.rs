//! The image instructions, and those of them that name texels by their integer coordinates.

use super::super::action::Action;
use super::super::{Direction, Transfer};
use super::descriptor::Image;
use super::format::Format;
use super::{Registers, field, sample, stage, staged};
use crate::execute::{Context, Flow, Operation, Stop, operation};
use crate::instruction::{Axes, ImageFields};
use crate::lanes::active;
use crate::wave::Wave;
use crate::{FaultKind, Path, Target};

impl Image {
    /// Stages the address of each lane's texel, and returns the lanes that have one in the image.
    pub fn locate(
        &self,
        context: &mut Context,
        texel: impl Fn(&Wave, usize) -> Option<[u32; 3]>,
    ) -> u64 {
        let mut inside = 0;
        for lane in active(context.wave.exec()) {
            let Some(address) = texel(context.wave, lane).and_then(|at| self.address(at)) else {
                continue;
            };
            context.staging.memory.addresses.0[lane] = address;
            inside |= 1 << lane;
        }
        inside
    }

    /// Loads or stores the staged texels of `lanes`.
    pub fn transfer(
        &self,
        context: &mut Context,
        fields: &ImageFields,
        direction: Direction,
        lanes: u64,
    ) -> Flow {
        let transfer = Transfer { direction, size: self.format.size(), cache: fields.cache };
        transfer_lanes(context, transfer, lanes)
    }

    /// Like [`Self::locate`], for the texels that the instruction's address registers name.
    fn locate_named(&self, context: &mut Context, fields: &ImageFields, with_level: bool) -> u64 {
        let (coordinates, count) = self.coordinates(fields.axes);
        self.locate(context, |wave, lane| {
            let given = |index| coordinate(wave, fields, 0, lane, index);
            let texel = coordinates.map(|index| index.map_or(0, given));
            (!with_level || given(count) == 0).then_some(texel)
        })
    }
}

fn transfer_lanes(context: &mut Context, transfer: Transfer, lanes: u64) -> Flow {
    if lanes == 0 {
        return Ok(());
    }
    let staging = &mut context.staging.memory;
    context.memory.transfer(
        context.simd.plain(),
        transfer,
        Path::Vector,
        &staging.addresses,
        lanes,
        &mut staging.data,
    )
}

/// The bits of one of a lane's coordinates, which start at address register number `first`.
pub(super) fn coordinate(
    wave: &Wave,
    fields: &ImageFields,
    first: usize,
    lane: usize,
    index: usize,
) -> u32 {
    let word = |index: usize| wave.vector(fields.addresses[first + index])[lane];
    if fields.short_addresses {
        field(word(index / 2), index as u32 % 2 * 16, 16)
    } else {
        word(index)
    }
}

pub(super) fn registers(fields: &ImageFields) -> Registers {
    // No channel at all is taken as the first.
    let channels = fields.channels.max(1);
    Registers { first: fields.data, channels, halves: fields.short_data.then_some(0) }
}

/// What the suffixes of a load or store ask for.
#[derive(Clone, Copy)]
struct Form {
    with_level: bool,
    /// The registers hold the texel's bits, unconverted.
    packed: bool,
    signed: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    Load(Form),
    Store(Form),
    Atomic(Action),
    Size,
    Sample(sample::Form),
}

pub(in crate::execute) fn bind(
    name: &str,
    fields: ImageFields,
    target: Target,
    illegal: FaultKind,
) -> Option<Operation> {
    let name = name.strip_prefix("image_")?;
    let [with_level, packed, signed] = ["_mip", "_pck", "_sgn"].map(|part| name.contains(part));
    let kind = match name.split('_').next()? {
        "load" => Kind::Load(Form { with_level, packed, signed }),
        "store" => Kind::Store(Form { with_level, packed, signed }),
        "sample" | "gather4" => Kind::Sample(sample::Form::parse(name, &fields)?),
        "get" if name == "get_resinfo" => Kind::Size,
        _ => {
            let suffix = match (name.ends_with("cmpswap"), fields.channels) {
                (false, 0b1) | (true, 0b11) => "",
                (false, 0b11) | (true, 0b1111) => "_x2",
                _ => return None,
            };
            Kind::Atomic(Action::parse(&format!("{name}{suffix}"), fields.cache, target)?)
        }
    };
    let converts = match kind {
        Kind::Load(form) | Kind::Store(form) => !form.packed,
        Kind::Sample(_) => true,
        Kind::Atomic(_) | Kind::Size => false,
    };
    if fields.reports_status
        || fields.axes == Axes::CubeOrSamples
        || (fields.short_data && !converts)
    {
        return None;
    }
    operation(move |context| {
        let image = Image::read(context.wave, fields.resource);
        let image = image.ok_or_else(|| Stop::wave_fault(illegal))?;
        match kind {
            Kind::Load(form) => load(context, &fields, &image, form),
            Kind::Store(form) => store(context, &fields, &image, form),
            Kind::Atomic(action) => atomic(context, &fields, &image, action),
            Kind::Sample(form) => sample::run(context, &fields, &image, form),
            Kind::Size => {
                size(context.wave, &fields, &image);
                Ok(())
            }
        }
    })
}

fn load(context: &mut Context, fields: &ImageFields, image: &Image, form: Form) -> Flow {
    let (format, inside) = (image.format, image.locate_named(context, fields, form.with_level));
    context.staging.memory.data = Default::default();
    image.transfer(context, fields, Direction::Load, inside)?;
    for lane in active(context.wave.exec()) {
        let mut texel = staged(&context.staging.memory.data, lane);
        if form.signed && matches!(format.size(), 1 | 2) {
            let spare = 32 - 8 * format.size();
            texel[0] = ((texel[0] << spare) as i32 >> spare) as u32;
        }
        let colour = match inside >> lane & 1 {
            _ if form.packed => texel,
            0 => format.outside(),
            _ => format.decode(texel),
        };
        registers(fields).write(context.wave, lane, format, colour);
    }
    Ok(())
}

fn store(context: &mut Context, fields: &ImageFields, image: &Image, form: Form) -> Flow {
    let inside = image.locate_named(context, fields, form.with_level);
    let mut registers = registers(fields);
    if fields.short_data {
        // The mask only counts the halves.
        registers.channels = (1 << registers.channels.count_ones()) - 1;
    }
    for lane in active(inside) {
        let colour = registers.read(context.wave, lane, image.format);
        let texel = if form.packed { colour } else { image.format.encode(colour) };
        stage(&mut context.staging.memory.data, lane, texel);
    }
    image.transfer(context, fields, Direction::Store, inside)
}

fn atomic(context: &mut Context, fields: &ImageFields, image: &Image, action: Action) -> Flow {
    let inside = image.locate_named(context, fields, false);
    if inside != 0 && image.format.size() != action.transfer.size {
        return Err(Stop::not_modelled("an image atomic on texels of another size"));
    }
    action.send(context.wave, fields.data, &mut context.staging.memory.data);
    transfer_lanes(context, action.transfer, inside)?;
    let data = &mut context.staging.memory.data;
    active(!inside).for_each(|lane| stage(data, lane, [0; 4]));
    action.receive(context.simd, context.wave, fields.data, data);
    Ok(())
}

/// The size of the level that each lane names, and the number of levels.
fn size(wave: &mut Wave, fields: &ImageFields, image: &Image) {
    for lane in active(wave.exec()) {
        let [width, height, depth] =
            if coordinate(wave, fields, 0, lane, 0) == 0 { image.size } else { [0; 3] };
        let levels = u32::from(image.format.size() != 0);
        registers(fields).write(wave, lane, Format::UNBOUND, [width, height, depth, levels]);
    }
}
