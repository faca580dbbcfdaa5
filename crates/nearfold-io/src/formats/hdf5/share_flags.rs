//! Finds a flag that keeps the HDF5 library from editing files that older versions of h5py wrote.
//!
//! They mark each attribute "do not share", and the library will not rewrite a group that has the mark. It
//! means nothing in a version 1 object header, whose messages are never shared, so a copy can do without.

const ATTRIBUTE: usize = 0x0c;
const CONTINUATION: usize = 0x10;
const SYMBOL_TABLE: usize = 0x11;
const DO_NOT_SHARE: u8 = 0x04;

/// Far more headers, blocks or nodes than the top of a file has; it ends any loop in a damaged one.
const MAX_STEPS: usize = 10_000;

/// The place and the new value of each such flags byte, in the group at `root` and in its members.
/// Offsets and lengths in the file must take 8 bytes.
pub(super) fn cleared_flags(file: &[u8], root: usize) -> Vec<(usize, u8)> {
    let file = Bytes(file);
    let tables = file.messages(root).into_iter().filter(|message| message.0 == SYMBOL_TABLE);
    let members = tables.filter_map(|(_, start)| file.members(file.number(start + 8, 8)?)).flatten();
    let attributes = members
        .chain([root])
        .flat_map(|header| file.messages(header))
        .filter(|message| message.0 == ATTRIBUTE);
    attributes
        .map(|(_, start)| start + 4)
        .filter(|&flags| file.0[flags] == DO_NOT_SHARE)
        .map(|flags| (flags, 0))
        .collect()
}

struct Bytes<'a>(&'a [u8]);

impl Bytes<'_> {
    /// `None` also if it is too large to be a place, a size or a count in the file.
    fn number(&self, at: usize, size: usize) -> Option<usize> {
        let value =
            self.0.get(at..)?.get(..size)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        (value <= self.0.len() as u64).then_some(value as usize)
    }

    /// The type and start of each message of a version 1 header. Each has a type, a size, flags and, from
    /// its eighth byte on, a body.
    fn messages(&self, header: usize) -> Vec<(usize, usize)> {
        let first =
            self.number(header + 8, 4).filter(|_| self.0[header] == 1).map(|length| (header + 16, length));
        let (mut blocks, mut found) = (Vec::from_iter(first), Vec::new());
        while let Some((mut at, length)) = blocks.pop() {
            let end = self.0.len().min(at + length);
            while at + 8 <= end && found.len() < MAX_STEPS {
                let Some((kind, size)) = self.number(at, 2).zip(self.number(at + 2, 2)) else { break };
                if kind == CONTINUATION {
                    blocks.extend(self.number(at + 8, 8).zip(self.number(at + 16, 8)));
                }
                found.push((kind, at));
                at += 8 + size;
            }
        }
        found
    }

    /// The headers of a group's members, from its B-tree.
    fn members(&self, tree: usize) -> Option<Vec<usize>> {
        let (mut nodes, mut headers) = (vec![tree], Vec::new());
        for _ in 0..MAX_STEPS {
            let Some(node) = nodes.pop() else { break };
            let entries = 0..self.number(node + 6, 2)?;
            match &self.0[node..node + 4] {
                b"TREE" => nodes.extend(entries.filter_map(|entry| self.number(node + 32 + 16 * entry, 8))),
                b"SNOD" => headers.extend(entries.filter_map(|entry| self.number(node + 16 + 40 * entry, 8))),
                _ => return None,
            }
        }
        Some(headers)
    }
}
