use super::{APP, RUBY, SHARED};
use rustc_hash::FxHashMap;

/// What a script's name ends in, where the app gave it without its folder. `ruby -e` names its script so.
const SCRIPTS: [&str; 4] = [".rb", ".ru", ".rake", "-e"];
/// Bundler names a git checkout by this many digits of its commit.
const COMMIT_DIGITS: usize = 12;

/// Finds the library that a file belongs to, from its name alone.
#[derive(Debug, Default)]
pub struct Folders {
    /// Without their closing slashes. `None` is for a folder that many libraries share, such as `vendor_ruby`.
    libraries: FxHashMap<String, Option<String>>,
    /// The gems that have no folder of their own.
    unplaced: Vec<String>,
}

impl Folders {
    /// The name of the file that Ruby runs as it starts.
    pub const BUILT_IN: &str = "<main>";

    /// A folder may also be a file's name. The first of two equal folders applies.
    pub fn new(folders: Vec<(String, Option<String>)>, unplaced: Vec<String>) -> Self {
        let pairs = folders.into_iter().rev().map(|(folder, name)| (folder.trim_end_matches('/').into(), name));
        Self { libraries: pairs.collect(), unplaced }
    }

    /// `None` for a name that is no file's, such as `(eval)` or `(erb)`.
    pub fn library_of<'a>(&'a self, file: &'a str) -> Option<&'a str> {
        let file = file.trim_start_matches("(eval at ");
        if file == Self::BUILT_IN || file.starts_with("<internal:") || is_interpreter(file) {
            return Some(RUBY);
        }
        // From Ruby 3.3, evaluated code is named `(eval at FILE:LINE)`.
        let file = if file.ends_with(')') { file.split_once(':').map_or(file, |(file, _)| file) } else { file };
        // `rubygems.rb` belongs with the folder `rubygems`.
        let mut ends =
            [file.len(), file.trim_end_matches(".rb").len()].into_iter().chain(file.rmatch_indices('/').map(|it| it.0));
        let nearest = ends.find_map(|end| Some((self.libraries.get(&file[..end])?, &file[end..])));
        let name = installed_gem(nearest.map_or(file, |(_, inside)| inside)).or_else(|| match nearest {
            Some((Some(library), _)) => Some(library),
            Some((None, inside)) => self.in_common_folder(inside),
            None => (file.starts_with('/') || SCRIPTS.iter().any(|end| file.ends_with(end))).then_some(APP),
        });
        name.filter(|&name| name != SHARED)
    }

    /// `net/ldap/entry.rb` spells the gem net-ldap. `net/ber.rb` is that gem's too, if no other has `net` in its name.
    /// Failing both, the library is called `net`.
    fn in_common_folder<'a>(&'a self, file: &'a str) -> Option<&'a str> {
        let (top, gems) = (file.split(['/', '.']).find(|part| !part.is_empty())?, self.unplaced.iter());
        let spelt = gems.clone().filter(|gem| letters(file).take(letters(gem).count()).eq(letters(gem)));
        let mut akin = gems.filter(|gem| gem.split('-').any(|word| word == top));
        let gem = spelt.max_by_key(|gem| gem.len()).or_else(|| akin.next().filter(|_| akin.next().is_none()));
        Some(gem.map_or(top, String::as_str))
    }
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase())
}

/// Ruby sets a few constants under the name of its own program, such as `/usr/bin/ruby3.1`.
fn is_interpreter(file: &str) -> bool {
    let program = file.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    program == "ruby" || program.ends_with("/ruby")
}

/// The gem of the last `gems/NAME-VERSION/` or `extensions/PLATFORM/ABI/NAME-VERSION/` in a path.
fn installed_gem(path: &str) -> Option<&str> {
    let (mut above, mut gem) = ([""; 3], None);
    for folder in path.rsplit_once('/')?.0.split('/') {
        if above[2] == "gems" || above[0] == "extensions" {
            gem = without_version(folder).or(gem);
        }
        above = [above[1], above[2], folder];
    }
    gem
}

/// A name may have a number in it, as `http-2-0.11.0` does, and a platform may follow the version.
fn without_version(folder: &str) -> Option<&str> {
    let is_dotted = |part: &str| part.starts_with(|it: char| it.is_ascii_digit()) && part.contains('.');
    let is_commit = |part: &str| part.len() == COMMIT_DIGITS && part.bytes().all(|it| it.is_ascii_hexdigit());
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let mut splits = folder.match_indices('-').map(|(at, _)| (&folder[..at], &folder[at + 1..]));
    splits
        .find(|&(_, rest)| rest.split('-').next().is_some_and(is_dotted) || is_commit(rest) || is_number(rest))
        .map(|it| it.0)
        .filter(|name| name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_.-".contains(&it)))
}
