//! Finds functions in the process. Their tables are read from its memory, because an upgrade may have replaced the files.

use super::Outcome;
use super::target::Target;
use object::elf::{self, Dyn64, FileHeader64, Sym64};
use object::read::elf::{FileHeader, GnuHashTable, HashTable, ProgramHeader};
use object::{LittleEndian, pod};
use procfs_core::process::{MMPermissions, MMapPath, MemoryMap};
use std::ops::Range;

type Header = FileHeader64<LittleEndian>;
const LE: LittleEndian = LittleEndian;

/// The headers of an image are within its first page.
const HEADER_BYTES: usize = 4096;
/// No image that is searched has a larger table, so a larger size is no size.
const MAX_TABLE_BYTES: usize = 4 << 20;
/// Before glibc 2.34, `dlopen` had a library of its own.
const C_LIBRARIES: [&str; 6] = ["libc.so", "libc-2.", "libdl.so", "libdl-2.", "ld-musl-", "libc.musl-"];
const MACHINE: elf::Machine = if cfg!(target_arch = "x86_64") { elf::EM_X86_64 } else { elf::EM_AARCH64 };

/// What Ruby and the C library export.
pub struct Symbols {
    /// Such as "3.4".
    pub version: String,
    ruby: Image,
    c_libraries: Vec<Image>,
}

pub struct Image {
    /// All of its segments.
    extent: Range<u64>,
    /// What was added to the file's addresses.
    bias: u64,
    symbols: Vec<u8>,
    names: Vec<u8>,
}

impl Symbols {
    pub fn of(target: &Target) -> Outcome<Self> {
        let ruby = Self::ruby_in(target).ok_or("it is not CRuby for this processor. Give a Ruby process")?;
        let numbers = target.read(ruby.find("ruby_api_version").map_or(0, |it| it.start), 8)?;
        let is_musl = |map: &MemoryMap| file_name(map).contains("musl");
        let c_libraries =
            || target.maps.iter().filter(|map| C_LIBRARIES.iter().any(|it| file_name(map).starts_with(it)));
        if c_libraries().any(is_musl) != cfg!(target_env = "musl") {
            return Err(
                "it has another C library than this command. Run a heapscope that was built in its image".into()
            );
        }
        let c_libraries = c_libraries().filter_map(|map| Image::at(target, map)).take(C_LIBRARIES.len()).collect();
        Ok(Self { version: format!("{}.{}", numbers[0], numbers[4]), ruby, c_libraries })
    }

    /// A static Ruby is the program itself.
    pub fn ruby_in(target: &Target) -> Option<Image> {
        let program = std::fs::read_link(format!("/proc/{}/exe", target.pid)).ok().map(MMapPath::Path);
        target
            .maps
            .iter()
            .filter(|map| file_name(map).starts_with("libruby") || Some(&map.pathname) == program.as_ref())
            .filter_map(|map| Image::at(target, map))
            .find(|image| ["ruby_api_version", "rb_objspace_each_objects"].iter().all(|it| image.find(it).is_some()))
    }

    /// The code of a function.
    pub fn find(&self, name: &str) -> Outcome<Range<u64>> {
        let found = self.c_libraries.iter().chain([&self.ruby]).find_map(|image| image.find(name));
        found.ok_or_else(|| format!("neither its Ruby nor its C library has {name}. Turn on the agent instead"))
    }

    pub fn address(&self, name: &str) -> Outcome<u64> {
        Ok(self.find(name)?.start)
    }

    pub fn is_in_ruby(&self, address: u64) -> bool {
        self.ruby.extent.contains(&address)
    }
}

impl Image {
    fn at(target: &Target, map: &MemoryMap) -> Option<Self> {
        let start = (map.offset == 0).then_some(map.address.0)?;
        let first_page = target.read(start, HEADER_BYTES).ok()?;
        let header = Header::parse(&*first_page).ok().filter(|it| it.e_machine(LE) == MACHINE)?;
        let segments = header.program_headers(LE, &*first_page).ok()?;
        let of_type = |kind| segments.iter().filter(move |it| it.p_type(LE) == kind);
        let bias = start.wrapping_sub(of_type(elf::PT_LOAD).next()?.p_vaddr(LE));
        let end = of_type(elf::PT_LOAD).map(|it| it.p_vaddr(LE).wrapping_add(it.p_memsz(LE))).max()?.wrapping_add(bias);
        // A profiler may have mapped the file only to read it.
        let code = of_type(elf::PT_LOAD).find(|it| it.p_flags(LE).contains(elf::PF_X))?.p_vaddr(LE).wrapping_add(bias);
        let has_code = |map: &MemoryMap| (map.address.0..map.address.1).contains(&code);
        target.maps.iter().find(|map| has_code(map) && map.perms.contains(MMPermissions::EXECUTE))?;
        let read = |address, bytes: u64| target.read(address, (bytes as usize).min(MAX_TABLE_BYTES)).ok();

        let dynamic = of_type(elf::PT_DYNAMIC).next()?;
        let entries = read(dynamic.p_vaddr(LE).wrapping_add(bias), dynamic.p_memsz(LE))?;
        let entries: &[Dyn64<LittleEndian>] = pod::slice_from_all_bytes(&entries).ok()?;
        let value = |tag| entries.iter().find(|it| it.d_tag.get(LE) == tag).map(|it| it.d_val.get(LE));
        // glibc adds the bias in place, and musl does not.
        let address = |tag| value(tag).map(|it| if it < start { it.wrapping_add(bias) } else { it });
        let table = |tag| address(tag).map(|it| target.read_up_to(it, MAX_TABLE_BYTES / 16));
        let count = match table(elf::DT_GNU_HASH) {
            Some(bytes) => GnuHashTable::<Header>::parse(LE, &bytes).ok()?.symbol_table_length(LE)?,
            None => HashTable::<Header>::parse(LE, &table(elf::DT_HASH)?).ok()?.symbol_table_length(),
        };
        let symbols = read(address(elf::DT_SYMTAB)?, u64::from(count) * size_of::<Sym64<LittleEndian>>() as u64)?;
        let names = read(address(elf::DT_STRTAB)?, value(elf::DT_STRSZ)?)?;
        Some(Self { extent: start..end, bias, symbols, names })
    }

    fn find(&self, name: &str) -> Option<Range<u64>> {
        let symbols: &[Sym64<LittleEndian>] = pod::slice_from_all_bytes(&self.symbols).ok()?;
        let has_name = |symbol: &Sym64<LittleEndian>| {
            let rest =
                self.names.get(symbol.st_name.get(LE) as usize..).and_then(|it| it.strip_prefix(name.as_bytes()));
            rest.is_some_and(|rest| rest.first() == Some(&0))
        };
        // The address of an indirect function is that of the code which chooses it.
        let is_here =
            |it: &Sym64<LittleEndian>| it.st_shndx.get(LE) != elf::SHN_UNDEF && it.st_type() != elf::STT_GNU_IFUNC;
        let symbol = symbols.iter().find(|symbol| has_name(symbol) && is_here(symbol))?;
        let start = symbol.st_value.get(LE).wrapping_add(self.bias);
        Some(start..start.saturating_add(symbol.st_size.get(LE)))
    }
}

/// A library's file without the tables that only a debugger reads.
pub fn loaded_part(file: &[u8]) -> Option<&[u8]> {
    let segments = Header::parse(file).ok()?.program_headers(LE, file).ok()?;
    file.get(..segments.iter().map(|it| it.p_offset(LE).saturating_add(it.p_filesz(LE))).max()? as usize)
}

fn file_name(map: &MemoryMap) -> &str {
    let MMapPath::Path(path) = &map.pathname else { return "" };
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
