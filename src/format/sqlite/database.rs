//! A new database file, and a quick way to fill its tables.

use crate::{Cancel, Error, Result};
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement};
use std::fs::File;
use std::io;
use std::path::Path;

/// A failed file is thrown away and a whole one is synced by the caller, so there is no journal and no wait for the disk.
const SETTINGS: &str = "PRAGMA page_size = 16384; PRAGMA cache_size = -2048; PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF; PRAGMA writable_schema = ON; BEGIN";
/// Nobody else knows of the file yet, so it takes no locks, which some network file systems lack.
const WITHOUT_LOCKS: &str = "unix-none";
/// Running a statement costs as much as storing a row, so each stores this many.
const BATCH_ROWS: usize = 64;

pub(super) struct Database<'a> {
    connection: Connection,
    cancel: &'a Cancel,
}

impl<'a> Database<'a> {
    /// Empties the file, which must exist.
    pub fn begin(file: &Path, schema: &str, cancel: &'a Cancel) -> Result<Self> {
        File::options().write(true).truncate(true).open(file)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags_and_vfs(file, flags, WITHOUT_LOCKS).map_err(failure)?;
        let database = Self { connection, cancel };
        database.run(SETTINGS)?;
        database.run(schema)?;
        Ok(database)
    }

    /// `rows` adds each row to the table that it is given.
    pub fn fill<'v, const N: usize>(
        &self,
        name: &str,
        rows: impl FnOnce(&mut Table<'_, 'v, N>) -> Result<()>,
    ) -> Result<()> {
        let mut table = Table { batch: self.insert(name, N, BATCH_ROWS)?, rows: Vec::new(), cancel: self.cancel };
        rows(&mut table)?;
        let mut single = self.insert(name, N, 1)?;
        table.rows.iter().try_for_each(|row| store(&mut single, row))
    }

    /// Adds the index `ON table columns` to a full table. `entries` adds each row's indexed values and then its key,
    /// in their order.
    ///
    /// `CREATE INDEX` would sort in temporary files, and an index that grows with its table is written at random. But
    /// SQLite stores an index as it does a table `WITHOUT ROWID`, so such a table is filled and then declared the index.
    pub fn index<'v, const N: usize>(
        &self,
        name: &str,
        (table, columns): (&str, &str),
        entries: impl FnOnce(&mut Table<'_, 'v, N>) -> Result<()>,
    ) -> Result<()> {
        let all = std::array::from_fn::<_, N, _>(|column| format!("c{column}")).join(",");
        self.run(&format!("CREATE TABLE {name} ({all}, PRIMARY KEY ({all})) WITHOUT ROWID"))?;
        self.fill(name, entries)?;
        self.run(&format!(
            "UPDATE sqlite_schema SET type = 'index', tbl_name = '{table}',
             sql = 'CREATE INDEX {name} ON {table} {columns}' WHERE name = '{name}'"
        ))
    }

    pub fn commit(self) -> Result<()> {
        self.run("COMMIT")?;
        self.connection.close().map_err(|(_, cause)| failure(cause))
    }

    fn run(&self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).map_err(failure)
    }

    /// Without `OR FAIL`, SQLite would keep a copy of each page in order to undo the statement.
    fn insert(&self, table: &str, columns: usize, rows: usize) -> Result<Statement<'_>> {
        let values = vec![format!("({})", vec!["?"; columns].join(",")); rows].join(",");
        self.connection.prepare(&format!("INSERT OR FAIL INTO {table} VALUES {values}")).map_err(failure)
    }
}

pub(super) struct Table<'a, 'v, const N: usize> {
    batch: Statement<'a>,
    rows: Vec<[ValueRef<'v>; N]>,
    cancel: &'a Cancel,
}

impl<'v, const N: usize> Table<'_, 'v, N> {
    pub fn add(&mut self, row: [ValueRef<'v>; N]) -> Result<()> {
        self.rows.push(row);
        if self.rows.len() == BATCH_ROWS {
            self.cancel.check()?;
            store(&mut self.batch, self.rows.as_flattened())?;
            self.rows.clear();
        }
        Ok(())
    }
}

fn store(statement: &mut Statement, values: &[ValueRef]) -> Result<()> {
    for (index, &value) in values.iter().enumerate() {
        statement.raw_bind_parameter(index + 1, ToSqlOutput::Borrowed(value)).map_err(failure)?;
    }
    statement.raw_execute().map(drop).map_err(failure)
}

/// SQLite says only "disk I/O error", so the cause is taken from the system call that has just failed.
fn failure(cause: rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        Some(ErrorCode::OutOfMemory) => Error::OutOfMemory,
        Some(ErrorCode::SystemIoFailure | ErrorCode::DiskFull) => io::Error::last_os_error().into(),
        _ => io::Error::other(format!("SQLite failed: {cause}")).into(),
    }
}
