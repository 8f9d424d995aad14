//! Finds, with vector instructions and before any sorting, grid edges that cannot change a label.
//!
//! Each edge of a tile falls into one of four classes:
//!
//! - **Sure.** It is the lightest edge of both its pixels, and a lone pixel accepts it. Until its
//!   turn, both pixels can only have been joined by edges of the same weight, so they accept it.
//! - **Needed.** It may be in the minimum spanning tree.
//! - **Held back.** It comes after all the other sides of a triangle or a square, or it has a
//!   [bypass](super::bypasses), so it is not in that tree. The sweep never takes such an edge.
//!   Merging takes it only to go around a frozen component, so it is not bucketed until something
//!   freezes, which in many tiles is never.
//! - **Dropped.** It is not in the tree, and cannot matter to merging either.
//!
//! The needed and the held-back edges are the *kept* ones. An edge a-c that comes last in a
//! triangle a-b-c is dropped in two cases:
//!
//! - The first of a-b and b-c is b's lightest edge, and a lone pixel accepts its weight. Then b
//!   joins a or c unless that end is frozen, and a-c only repeats a decision already made.
//! - All edges of a, or of c, are too heavy for a lone pixel. Merging then refuses them all.
//!
//! An edge of weight 0 is always joined, so one that closes a square of those is dropped too.
//!
//! All but the bypasses is logic on the sets of [`Facts`], which has compared the weights.

use super::bypasses::clear_bypassed;
use super::detours::{Around, NearEdge, Triangle};
use super::facts::Facts;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::{store, vectorized};
use crate::base::weight::Weight;
use crate::graph::grid::{Shifted, TileGraph, WORDS_AT_ONCE, Words};
use fearless_simd::Simd;
use std::ops::RangeInclusive;

/// A tile's graph and its edges' classes. Each set has a bit for each pixel, for one direction
/// after another.
pub struct Pruned<W> {
    pub graph: TileGraph<W>,
    /// The unmasked pixels that other tiles have too, in C order.
    pub seam: Vec<u32>,
    pub kept: Buffer<u64>,
    pub needed: Buffer<u64>,
    pub sure: Buffer<u64>,
    pub facts: Facts,
}

impl<W: Weight> Pruned<W> {
    /// The classes hold for any criterion under which a lone pixel's limit is among `lone_limits`.
    pub fn new(graph: TileGraph<W>, lone_limits: RangeInclusive<W>) -> Result<Self> {
        let (seam, words) = (graph.seam_pixels()?, graph.words());
        let facts = Facts::new(&graph, &seam, lone_limits)?;
        // Each direction overruns into what the next one overwrites.
        let set = || Buffer::stale(graph.directions.len() * words + WORDS_AT_ONCE);
        let mut sets = [set()?, set()?, set()?];
        for (direction, around) in facts.detours.around.iter().enumerate() {
            let c = graph.directions[direction].offset as isize;
            let classifier = Classifier::new(&facts, around, direction, c);
            let [kept, needed, sure] = sets.each_mut().map(|set| &mut set[direction * words..]);
            vectorized!(simd => for word in (0..words).step_by(WORDS_AT_ONCE) {
                let [is_kept, is_needed, is_sure] = classifier.classify(simd, word);
                store(is_kept, kept, word);
                store(is_needed, needed, word);
                store(is_sure, sure, word);
            });
        }
        sets.iter_mut().for_each(|set| set.truncate(graph.directions.len() * words));
        let [kept, mut needed, sure] = sets;
        clear_bypassed(&graph, &facts.detours, &mut needed)?;
        debug_assert!((0..kept.len()).all(|i| needed[i] & !kept[i] == 0 && sure[i] & kept[i] == 0));
        Ok(Self { graph, seam, kept, needed, sure, facts })
    }

    pub fn drop_held_back(&mut self) {
        self.kept.copy_from_slice(&self.needed);
    }

    /// The sure edges of direction 0, which leads to the next pixel in C order.
    pub fn sure_to_next(&self) -> &[u64] {
        self.sure.chunks(self.graph.words()).next().unwrap_or_default()
    }
}

/// Classes the edges a-c of one direction.
struct Classifier<'a> {
    is_present: Shifted<'a>,
    /// Whether it is the first edge of a, and of c.
    is_first: [Shifted<'a>; 2],
    /// Whether a, and c, may merge at all.
    may_merge: [Shifted<'a>; 2],
    /// Whether each side of the earlier square weighs 0.
    zeros: Option<[Shifted<'a>; 4]>,
    /// Whether a-b and b-c come before a-c, and whether each is the first edge of b.
    triangles: Vec<[[Shifted<'a>; 2]; 2]>,
    /// Whether each side comes before a-c.
    squares: Vec<[Shifted<'a>; 3]>,
}

impl<'a> Classifier<'a> {
    fn new(facts: &'a Facts, around: &Around, direction: usize, c: isize) -> Self {
        let (ac, precedes) = (NearEdge { direction, first: 0 }, |side| facts.precedes(side));
        let triangles = around.triangles.iter().map(|&Triangle { b, sides }| {
            [sides.map(precedes), sides.map(|side| facts.is_first(side.edge, b))]
        });
        let square = around.earlier_square.map(|[ab, bd, dc]| [ab, bd, dc, ac]);
        Self {
            is_present: facts.is_present(ac),
            is_first: [0, c].map(|end| facts.is_first(ac, end)),
            may_merge: [0, c].map(|end| facts.may_merge(end)),
            zeros: square.map(|sides| sides.map(|side| facts.is_zero(side))),
            triangles: triangles.collect(),
            squares: around.squares.iter().map(|sides| sides.map(precedes)).collect(),
        }
    }

    /// Which edges from `word` on are kept, needed and sure.
    #[inline(always)]
    fn classify<S: Simd>(&self, simd: S, word: usize) -> [Words<S>; 3] {
        let mut is_present = self.is_present.read(simd, word);
        if let Some(zeros) = &self.zeros {
            is_present &= !Shifted::all(simd, zeros, word);
        }
        // A detour is *safe* if b is still alone when its side comes up, and accepts it.
        let (mut has_no_detour, mut has_no_safe_detour) = (is_present, is_present);
        for [precede, [ab_is_first, bc_is_first]] in &self.triangles {
            let is_detour = Shifted::all(simd, precede, word);
            let is_safe = ab_is_first.read(simd, word) | bc_is_first.read(simd, word);
            has_no_detour &= !is_detour;
            has_no_safe_detour &= !(is_detour & is_safe);
        }
        for precede in &self.squares {
            has_no_detour &= !Shifted::all(simd, precede, word);
        }
        let is_sure = has_no_detour & Shifted::all(simd, &self.is_first, word);
        let matters =
            has_no_detour | (Shifted::all(simd, &self.may_merge, word) & has_no_safe_detour);
        [matters ^ is_sure, has_no_detour ^ is_sure, is_sure]
    }
}
