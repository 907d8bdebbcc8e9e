//! awk's associative arrays.

use belay_gate::{Stop, Task};
use indexmap::IndexMap;

use super::value::Value;
use crate::format::decimal_digits;

/// What an element costs beside its key and its value.
pub(super) const ELEMENT_SIZE: usize = 80;
const TABLE_SIZES: [usize; 8] = [13, 127, 1021, 8191, 131_071, 1_048_573, 8_388_593, 16_777_213];

#[derive(Default)]
pub(super) struct Array {
    elements: IndexMap<Box<[u8]>, Value, foldhash::fast::RandomState>,
}

impl Array {
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    pub fn get(&self, key: &[u8]) -> Option<&Value> {
        self.elements.get(key)
    }

    /// The element, which merely naming it creates.
    #[inline]
    pub fn element(&mut self, key: &[u8]) -> &mut Value {
        let index = self.elements.get_index_of(key);
        let index = index.unwrap_or_else(|| self.elements.insert_full(key.into(), Value::Unset).0);
        &mut self.elements[index]
    }

    /// Sets the element after the last of an array that is numbered from 1.
    pub fn push(&mut self, value: Value) {
        let mut room = [0; 20];
        self.elements.insert(decimal_digits(self.len() as u64 + 1, &mut room).into(), value);
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.elements.swap_remove(key);
    }

    pub fn clear(&mut self) {
        self.elements.clear();
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.elements.values()
    }

    pub fn size(&self) -> usize {
        self.elements.iter().map(|(key, value)| ELEMENT_SIZE + key.len() + value.size()).sum()
    }

    /// The keys in the order of `for (key in array)`.
    ///
    /// POSIX leaves it open, but scripts come to rely on gawk's. An array that began with a whole
    /// number gives those last, rising. Other keys come as they lie in a chained hash table.
    pub fn keys(&self, task: &Task) -> Result<Vec<Value>, Stop> {
        let all = self.elements.keys().map(|key| &key[..]);
        let _copies = task.hold(all.clone().map(|key| ELEMENT_SIZE / 2 + key.len()).sum())?;
        let is_numbered = all.clone().next().and_then(index).is_some();
        let number = |key| index(key).filter(|_| is_numbered);
        let mut numbers: Vec<i32> = all.clone().filter_map(number).collect();
        numbers.sort_unstable();
        let others = in_table_order(all.filter(|key| number(key).is_none()).collect(), task)?;
        task.check()?;
        let number = |number: i32| Value::text(decimal_digits(number as u64, &mut [0; 20]));
        Ok(others.into_iter().map(Value::text).chain(numbers.into_iter().map(number)).collect())
    }
}

fn index(key: &[u8]) -> Option<i32> {
    matches!(key, [b'0'] | [b'1'..=b'9', ..]).then(|| str::from_utf8(key).ok()?.parse().ok())?
}

/// Each key goes to the front of its chain, and the table grows when chains average three keys.
fn in_table_order<'a>(keys: Vec<&'a [u8]>, task: &Task) -> Result<Vec<&'a [u8]>, Stop> {
    let hash = |key: &[u8]| {
        key.iter()
            .fold(0, |hash: u32, &byte| hash.wrapping_mul(65_599).wrapping_add(byte as i8 as u32))
    };
    let mut table: Vec<(u32, &[u8])> = Vec::new();
    for size in TABLE_SIZES {
        task.check()?;
        let held = if TABLE_SIZES.last() == Some(&size) {
            keys.len()
        } else {
            keys.len().min(size * 3 - 1)
        };
        table.extend(keys[table.len()..held].iter().map(|&key| (hash(key), key)));
        table.reverse();
        table.sort_by_key(|&(hash, _)| hash as usize % size);
        if held == keys.len() {
            break;
        }
    }
    Ok(table.into_iter().map(|(_, key)| key).collect())
}
