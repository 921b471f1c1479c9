//! The allocation sites of a dump that was made while `ObjectSpace` traced allocations.

use super::fields::Fields;
use crate::heap::{Site, SiteId};
use crate::{Result, TryPush};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Sites {
    table: Vec<Site>,
    ids: FxHashMap<Vec<u8>, SiteId>,
    key: Vec<u8>,
    /// One more than each record's site, or 0. It ends at the last record that has one.
    by_record: Vec<u32>,
}

impl Sites {
    pub fn add(&mut self, record: usize, fields: &Fields) -> Result<()> {
        let id = self.id(fields)?;
        self.by_record.try_reserve(record + 1 - self.by_record.len())?;
        self.by_record.resize(record, 0);
        self.by_record.try_push(id.0 + 1)
    }

    /// The table, and the entry for each of these records.
    pub fn select(self, records: &[u32]) -> Result<(Vec<Site>, Vec<Option<SiteId>>)> {
        let mut ids = Vec::new();
        if !self.table.is_empty() {
            ids.try_reserve_exact(records.len())?;
            ids.extend(records.iter().map(|&record| self.by_record.get(record as usize)?.checked_sub(1).map(SiteId)));
        }
        Ok((self.table, ids))
    }

    fn id(&mut self, fields: &Fields) -> Result<SiteId> {
        // Ruby writes a negative line as a huge one.
        let line = u32::try_from(fields.line).unwrap_or(0);
        let parts = [&line.to_le_bytes(), fields.method, b"\n", fields.file];
        self.key.clear();
        self.key.try_reserve(parts.iter().map(|part| part.len()).sum())?;
        parts.iter().for_each(|part| self.key.extend_from_slice(part));
        if let Some(&id) = self.ids.get(&self.key) {
            return Ok(id);
        }
        let id = SiteId(self.table.len() as u32);
        let (file, method) = (String::from_utf8_lossy(fields.file).into(), String::from_utf8_lossy(fields.method));
        // A garbled name has bytes of other lines in it, which may be a String's.
        let method = serde_json::from_str::<String>(&format!("\"{method}\"")).ok().filter(|it| !it.contains('\0'));
        let method = method.unwrap_or_default();
        self.table.try_push(Site { file, line, method, allocated_in: None })?;
        self.ids.try_reserve(1)?;
        self.ids.insert(std::mem::take(&mut self.key), id);
        Ok(id)
    }
}
