//! The one source of time, UIDs and generated names. Nothing in it is random, so a replay repeats itself.

use jiff::Timestamp;
use reconcile_sim_tree::Value;

/// 2030-01-01T00:00:00Z.
const START: i64 = 1_893_456_000;

#[derive(Clone)]
pub(crate) struct Sources {
    /// Seconds since 1970.
    pub(crate) now: i64,
    /// Whether each request moves the clock by a second. Some loops show only once a timestamp can differ.
    pub(crate) ticking: bool,
    pub(crate) seed: u64,
}

impl Default for Sources {
    fn default() -> Self {
        Self { now: START, ticking: true, seed: 0 }
    }
}

impl Sources {
    /// Sources for one write alone, which give out nothing that these will.
    pub(crate) fn fork(&mut self) -> Self {
        let fork = Self { seed: self.next(), ..*self };
        self.now += i64::from(self.ticking);
        fork
    }

    pub(crate) fn uid(&mut self) -> String {
        let (a, b) = (self.next(), self.next());
        let variant = 0x8000 | (b >> 48) & 0x3fff;
        format!(
            "{:08x}-{:04x}-4{:03x}-{variant:04x}-{:012x}",
            a >> 32,
            (a >> 16) & 0xffff,
            a & 0xfff,
            b & 0xffff_ffff_ffff
        )
    }

    /// At most 58 bytes of `prefix`, and five symbols that cannot spell a word.
    pub(crate) fn name(&mut self, prefix: &str) -> String {
        const SYMBOLS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
        let suffix: String = (0..5).map(|_| char::from(SYMBOLS[self.next() as usize % SYMBOLS.len()])).collect();
        format!("{}{suffix}", &prefix[..prefix.floor_char_boundary(58)])
    }

    /// SplitMix64.
    fn next(&mut self) -> u64 {
        self.seed = self.seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.seed ^ (self.seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }
}

/// Seconds since 1970, as Kubernetes spells a time.
pub(crate) fn timestamp(seconds: i64) -> Value {
    format!("{:.0}", Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX)).into()
}

/// The reverse of [`timestamp`].
pub(crate) fn seconds(time: &Value) -> Option<i64> {
    time.str().parse().ok().map(Timestamp::as_second)
}
