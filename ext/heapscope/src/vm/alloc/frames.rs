//! Reads the running thread's stack from inside a hook, and tells the app's frames from those of libraries.
//!
//! A frame's file and label are copied the first time that it is seen, so nothing here keeps the app's code alive.

use crate::vm::base::text::name_bytes;
use crate::vm::heap::running_context;
use heapscope_core::heap::Site;
use heapscope_core::{Result, TryPush};
use rb_sys::VALUE;
use rustc_hash::FxHashMap;
use std::ffi::{CStr, c_int};

/// Reading frames is most of the hook's cost, and one allocation is usually about as far from the app's code as the one
/// before. So the stack is read that deep plus `SLACK`, and then `DEEPER` times as deep while no frame of the app shows.
const SLACK: usize = 6;
const DEEPER: usize = 3;
/// Most objects are made by Ruby code, or by a C method that it called.
const SHALLOW: usize = 2;
/// A stack is searched this deep for the files that are being loaded.
const LOADING_DEPTH: usize = 512;

/// A file's path or a method's label.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NameId(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    pub file: NameId,
    pub line: u32,
    pub method: NameId,
}

/// Where the running thread is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    /// The innermost frame that has a source file.
    pub innermost: Frame,
    /// The innermost frame in the app's own code.
    pub app: Option<Frame>,
}

/// The instruction that is running, which is quicker to read than its line. It is told apart by its address, so it means
/// nothing once a GC has freed its code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Instruction(usize);

impl Instruction {
    /// `None` outside Ruby code.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    #[inline]
    pub unsafe fn running() -> Option<Self> {
        // SAFETY: the caller holds the GVL.
        unsafe { running_context() }?.frames().next().map(|frame| Self(frame.counter))
    }

    /// False in a file such as `<internal:kernel>`, whose lines count for their callers.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    pub unsafe fn is_in_a_file() -> bool {
        // SAFETY: the caller holds the GVL. The path is null or a C string that a frame on the stack keeps alive.
        unsafe { rb_sys::rb_sourcefile().cast::<u8>().as_ref() }.is_some_and(|&first| first != b'<')
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    App,
    Library,
    /// Core methods that are written in Ruby. Which ones are differs between versions, so they count as C methods.
    Vm,
}

/// What an iseq or method entry says about itself.
#[derive(Clone, Copy)]
struct Code {
    file: NameId,
    method: NameId,
    owner: Owner,
}

#[derive(Default)]
pub(super) struct FrameReader {
    library_prefixes: Vec<String>,
    names: Vec<Box<[u8]>>,
    name_ids: FxHashMap<Box<[u8]>, NameId>,
    /// By address, and `None` for a C method. The addresses are compared and never followed.
    known: FxHashMap<VALUE, Option<Code>>,
    frames: Vec<VALUE>,
    lines: Vec<c_int>,
    /// How many frames the last search passed.
    last_depth: usize,
}

impl FrameReader {
    pub fn new(library_prefixes: Vec<String>) -> Self {
        Self { library_prefixes, ..Self::default() }
    }

    pub fn name(&self, id: NameId) -> String {
        String::from_utf8_lossy(&self.names[id.0 as usize]).into_owned()
    }

    pub fn site(&self, Position { innermost, app }: Position) -> Site {
        let shown = app.unwrap_or(innermost);
        Site {
            file: self.name(shown.file),
            line: shown.line,
            method: self.name(shown.method),
            allocated_in: (shown != innermost).then(|| format!("{}:{}", self.name(innermost.file), innermost.line)),
        }
    }

    pub fn name_count(&self) -> usize {
        self.names.len()
    }

    /// Forgets which code is at which address. The names stay.
    pub fn forget(&mut self) {
        self.known.clear();
    }

    /// The innermost frame alone, which costs the same however far off the app's code is.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    pub unsafe fn innermost(&mut self) -> Result<Option<Position>> {
        // SAFETY: the caller holds the GVL.
        unsafe { self.search(SHALLOW, false) }
    }

    /// `None` if no Ruby code is on the stack. It allocates no Ruby object.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    pub unsafe fn position(&mut self) -> Result<Option<Position>> {
        // SAFETY: the caller holds the GVL.
        unsafe { self.search(self.last_depth + SLACK, true) }
    }

    /// The files whose top level is on the stack, innermost first. Bootsnap's have the main script's label.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    pub unsafe fn loading(&mut self) -> Result<Vec<NameId>> {
        let (labels, mut files) = ([self.intern(b"<top (required)>")?, self.intern(b"<main>")?], Vec::new());
        // SAFETY: the caller holds the GVL.
        for index in 0..unsafe { self.read_stack(LOADING_DEPTH) }? {
            // SAFETY: the frame is on the stack, so it is live.
            if let Some(code) = unsafe { self.code(self.frames[index]) }?.filter(|it| labels.contains(&it.method)) {
                files.try_push(code.file)?;
            }
        }
        Ok(files)
    }

    #[inline]
    unsafe fn search(&mut self, mut depth: usize, seeks_app: bool) -> Result<Option<Position>> {
        let (mut innermost, mut is_top, mut seen) = (None, true, 0);
        loop {
            // SAFETY: the caller holds the GVL.
            let count = unsafe { self.read_stack(depth) }?;
            for index in seen..count {
                // SAFETY: the frame is on the stack, so it is live.
                let Some(mut code) = unsafe { self.code(self.frames[index]) }? else { continue };
                let mut line = self.lines[index];
                if std::mem::take(&mut is_top) {
                    // SAFETY: the caller holds the GVL.
                    unsafe { self.correct_top(&mut code, &mut line) }?;
                }
                if code.owner == Owner::Vm {
                    continue;
                }
                let frame = Frame { file: code.file, line: line.max(0) as u32, method: code.method };
                let innermost = *innermost.get_or_insert(frame);
                if !seeks_app {
                    return Ok(Some(Position { innermost, app: (code.owner == Owner::App).then_some(frame) }));
                }
                if code.owner == Owner::App {
                    self.last_depth = index;
                    return Ok(Some(Position { innermost, app: Some(frame) }));
                }
            }
            if count < depth {
                self.last_depth = count;
                return Ok(innermost.map(|innermost| Position { innermost, app: None }));
            }
            (seen, depth) = (count, depth * DEEPER);
        }
    }

    /// Always from the top, because `rb_profile_frames` ignores its `start` before Ruby 3.4.
    unsafe fn read_stack(&mut self, depth: usize) -> Result<usize> {
        while self.lines.len() < depth {
            self.frames.try_push(0)?;
            self.lines.try_push(0)?;
        }
        // SAFETY: the caller holds the GVL, and both buffers have room for `depth` entries.
        Ok(unsafe { rb_sys::rb_profile_frames(0, depth as c_int, self.frames.as_mut_ptr(), self.lines.as_mut_ptr()) }
            as usize)
    }

    /// `rb_profile_frames` gives line 0 for a top frame under YJIT, and gives `eval`ed code the file of the method
    /// around it. For the top Ruby frame there is an exact source.
    unsafe fn correct_top(&mut self, code: &mut Code, line: &mut c_int) -> Result<()> {
        // SAFETY: the caller holds the GVL. The path is null or a C string that a frame on the stack keeps alive.
        let path = unsafe { rb_sys::rb_sourcefile().as_ref().map(|path| CStr::from_ptr(path).to_bytes()) };
        let other_path = path.filter(|path| **path != *self.names[code.file.0 as usize]);
        if let Some(path) = other_path {
            (code.file, code.owner) = (self.intern(path)?, self.owner(path));
        }
        if *line == 0 || other_path.is_some() {
            // SAFETY: the caller holds the GVL.
            *line = unsafe { rb_sys::rb_sourceline() };
        }
        Ok(())
    }

    #[inline]
    unsafe fn code(&mut self, frame: VALUE) -> Result<Option<Code>> {
        if let Some(code) = self.known.get(&frame) {
            return Ok(*code);
        }
        // SAFETY: the caller passes a live frame. Both calls return nil or a String that the frame already holds.
        let (path, label) = unsafe {
            (name_bytes(rb_sys::rb_profile_frame_path(frame)), name_bytes(rb_sys::rb_profile_frame_label(frame)))
        };
        let code = match path {
            Some(path) => {
                let (file, method) = (self.intern(path)?, self.intern(label.unwrap_or_default())?);
                Some(Code { file, method, owner: self.owner(path) })
            }
            None => None,
        };
        self.known.try_reserve(1)?;
        self.known.insert(frame, code);
        Ok(code)
    }

    /// Code that was `eval`ed with no file name has no line that a person could open, so its caller is the better site.
    fn owner(&self, path: &[u8]) -> Owner {
        let is_library = || self.library_prefixes.iter().any(|prefix| path.starts_with(prefix.as_bytes()));
        if path.starts_with(b"<internal:") {
            Owner::Vm
        } else if path.starts_with(b"(eval") || is_library() {
            Owner::Library
        } else {
            Owner::App
        }
    }

    fn intern(&mut self, name: &[u8]) -> Result<NameId> {
        if let Some(id) = self.name_ids.get(name) {
            return Ok(*id);
        }
        let id = NameId(self.names.len() as u32);
        self.name_ids.try_reserve(1)?;
        self.names.try_push(name.into())?;
        self.name_ids.insert(name.into(), id);
        Ok(id)
    }
}
