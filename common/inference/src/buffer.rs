//! Storage for large tables.

use std::ops::{Deref, DerefMut};

use aogrid_model::Cost;
use memmap2::MmapMut;

const MAPPED_FROM_BYTES: usize = 8 << 20;

/// Zeroed costs. Large buffers bypass the allocator, so that dropping one lowers the resident
/// memory at once, and ask for huge pages, since search reads them at random.
pub enum Buffer {
    Heap(Vec<Cost>),
    Mapped(MmapMut),
}

impl Buffer {
    /// `None` if the system refuses the memory.
    pub fn zeroed(len: usize) -> Option<Self> {
        let bytes = len.checked_mul(size_of::<Cost>())?;
        if bytes < MAPPED_FROM_BYTES {
            return Some(Self::Heap(vec![0.0; len]));
        }
        let map = MmapMut::map_anon(bytes).ok()?;
        // Only a hint: ordinary pages work too.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Some(Self::Mapped(map))
    }
}

impl Deref for Buffer {
    type Target = [Cost];

    #[inline]
    fn deref(&self) -> &[Cost] {
        match self {
            Self::Heap(costs) => costs,
            Self::Mapped(map) => bytemuck::cast_slice(map),
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [Cost] {
        match self {
            Self::Heap(costs) => costs,
            Self::Mapped(map) => bytemuck::cast_slice_mut(map),
        }
    }
}
