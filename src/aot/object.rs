//! An image as an object file in ELF, Mach-O or COFF, and that as a static library.

use std::fmt::Display;
use std::io::Cursor;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use cranelift_codegen::{ir, isa, settings};
use cranelift_module::{DataDescription, FuncOrDataId, Linkage, Module, default_libcall_names};
use cranelift_object::object::write::{Relocation, RelocationFlags};
use cranelift_object::object::{self, RelocationEncoding, RelocationKind, elf, macho, pe};
use cranelift_object::{ObjectBuilder, ObjectModule};
use target_lexicon::{BinaryFormat, Triple};
use tracelift_compiler::standalone::{Contents, Image, Part, Reference};
use tracelift_compiler::{Code, Field};

use crate::error::Error;

/// The object exports `symbol` and `symbol_error`. Its other parts have local names, so that objects never clash.
pub(super) fn write(image: Image, symbol: &str, triple: &Triple) -> Result<Vec<u8>, Error> {
    // Cranelift compiles nothing here. Its description of the target only chooses the format.
    let flags = settings::Flags::new(settings::builder());
    let isa = isa::lookup(triple.clone()).map_err(failure)?.finish(flags).map_err(failure)?;
    let signature = ir::Signature::new(isa.default_call_conv());
    let mut module = ObjectModule::new(ObjectBuilder::new(isa, symbol, default_libcall_names()).map_err(failure)?);

    let (mut ids, mut references) = (Vec::new(), Vec::new());
    for (number, Part { name, contents }) in image.parts.into_iter().enumerate() {
        let (name, linkage) = match number {
            _ if number == image.function => (symbol.to_owned(), Linkage::Export),
            _ if number == image.explanation => (format!("{symbol}_error"), Linkage::Export),
            _ => (format!("{symbol}_{name}"), Linkage::Local),
        };
        let (mut data, is_writable) = (DataDescription::new(), matches!(contents, Contents::Variable));
        match contents {
            Contents::Code(bytes, own) => {
                let id = module.declare_function(&name, linkage, &signature).map_err(failure)?;
                module.define_function_bytes(id, Code::ALIGNMENT as u64, &bytes, &[]).map_err(failure)?;
                references.extend(own.into_iter().map(|reference| (number, reference)));
                ids.push(FuncOrDataId::Func(id));
                continue;
            }
            Contents::Constant(bytes) => data.define(bytes.into()),
            Contents::Variable => data.define_zeroinit(size_of::<u64>()),
        }
        data.set_align(Code::ALIGNMENT as u64);
        let id = module.declare_data(&name, linkage, is_writable, false).map_err(failure)?;
        module.define_data(id, &data).map_err(failure)?;
        ids.push(FuncOrDataId::Data(id));
    }

    // Cranelift cannot write Arm's relocations in COFF, so all are added to the file that it has made.
    let mut product = module.finish();
    for (holder, Reference { offset, field, part, addend }) in references {
        let [holder, symbol] = [holder, part].map(|part| match ids[part] {
            FuncOrDataId::Func(id) => product.function_symbol(id),
            FuncOrDataId::Data(id) => product.data_symbol(id),
        });
        let (holder, format) = (product.object.symbol(holder), product.object.format());
        let (section, offset) = (holder.section.id().expect("it is defined"), holder.value + offset as u64);
        // A distance is counted from the end of its field, and a relocation from the start.
        let addend = addend as i64 - if field == Field::Distance { 4 } else { 0 };
        let relocation = Relocation { offset, symbol, addend, flags: relocation_flags(field, format) };
        product.object.add_relocation(section, relocation).map_err(failure)?;
    }
    product.emit().map_err(failure)
}

fn relocation_flags(field: Field, format: object::BinaryFormat) -> RelocationFlags {
    use RelocationFlags::{Coff, Elf, Generic, MachO};
    use object::BinaryFormat as Format;
    match (field, format) {
        (Field::Distance, _) => {
            Generic { kind: RelocationKind::Relative, encoding: RelocationEncoding::Generic, size: 32 }
        }
        (Field::Page, Format::Elf) => Elf { r_type: elf::R_AARCH64_ADR_PREL_PG_HI21 },
        (Field::Page, Format::MachO) => MachO { r_type: macho::ARM64_RELOC_PAGE21, r_pcrel: true, r_length: 2 },
        (Field::Page, _) => Coff { typ: pe::IMAGE_REL_ARM64_PAGEBASE_REL21 },
        (Field::OffsetInPage, Format::Elf) => Elf { r_type: elf::R_AARCH64_ADD_ABS_LO12_NC },
        (Field::OffsetInPage, Format::MachO) => {
            MachO { r_type: macho::ARM64_RELOC_PAGEOFF12, r_pcrel: false, r_length: 2 }
        }
        (Field::OffsetInPage, _) => Coff { typ: pe::IMAGE_REL_ARM64_PAGEOFFSET_12A },
        (Field::Whole, _) => unreachable!("an image has only relative addresses"),
    }
}

/// A static library of one object.
pub(super) fn archive(object: &[u8], symbol: &str, triple: &Triple) -> Result<Vec<u8>, Error> {
    let kind = match triple.binary_format {
        BinaryFormat::Macho => ArchiveKind::Darwin,
        BinaryFormat::Coff => ArchiveKind::Coff,
        _ => ArchiveKind::Gnu,
    };
    let members = [NewArchiveMember::new(object, &DEFAULT_OBJECT_READER, format!("{symbol}.o"))];
    let mut bytes = Cursor::new(Vec::new());
    write_archive_to_stream(&mut bytes, &members, kind, false, Some(false)).map_err(failure)?;
    Ok(bytes.into_inner())
}

fn failure(cause: impl Display) -> Error {
    Error::Compile { message: format!("cannot write the object file: {cause}") }
}
