//! Felzenszwalb and Huttenlocher's algorithm: on one graph in [`core`], and on a grid that is cut
//! into tiles in [`tiled`]. `docs/architecture.md` proves that the two give the same labels.
//!
//! # The algorithm
//!
//! ```text
//! make each vertex a component, with size = 1 and internal = 0
//! sort the edges by weight
//!
//! for each edge, lightest first:                            "merging"
//!     A, B = the components of its ends
//!     if A != B and weight <= min(limit(A), limit(B)):      limit = internal + k / size
//!         join A and B, and set internal = weight
//!
//! for each edge, lightest first:                            "the sweep"
//!     A, B = the regions of its ends
//!     if A != B and min(size(A), size(B)) < min_size:
//!         join A and B
//!
//! number the regions in the order of their first vertices
//! ```
//!
//! # Where each step is
//!
//! | Step | File |
//! |---|---|
//! | Build the edges | `graph/grid/weigh.rs`, `graph/list.rs`, `graph/neighbours` |
//! | Sort them | `graph/buckets.rs` coarsely, then `core/sorter.rs` |
//! | The union-find | `core/forest.rs` |
//! | The predicate | `core/predicate.rs`, with a caller's own τ in `core/threshold.rs` |
//! | The merge loop | `core/merge_loop.rs`, which `core/merging.rs` feeds, after `core/lightest.rs` |
//! | The sweep | `core/sweep.rs` |
//! | All of it, and the labels | `core/segmentation.rs`: start reading at `label_graph` |
//!
//! A grid takes these steps around them:
//!
//! | Step | File in `tiled` |
//! |---|---|
//! | Cut the picture into tiles, and share out the work | `schedule.rs`, `cut.rs` |
//! | Compare each edge with the ways around it | `detours.rs`, `facts.rs`, `bypasses.rs` |
//! | Set aside the edges that cannot matter | `prune.rs`, `crossing.rs`, `tile_edges.rs` |
//! | Run the algorithm on a tile | `tile.rs` |
//! | Find what that left undecided | `partition.rs`, `export.rs`, `link_set.rs` |
//! | Pack it as a remainder | `contraction.rs`, `remainder.rs` |
//! | Run the algorithm on several remainders | `combine.rs`, `stitched.rs` |
//! | Carry the labels back to the pixels | `history.rs`, `numbering.rs`, `graph/grid/mosaic.rs` |
//!
//! # Glossary
//!
//! On one graph:
//!
//! - A **component** is a set of vertices during merging, and a **region** is one after it.
//! - A component's **internal** difference is the weight of the edge that joined it last. Its
//!   **limit** is the heaviest edge that it **accepts**. It **refuses** any heavier one.
//! - A component that has refused an edge is **frozen**. Later edges are no lighter, so merging
//!   never changes it again.
//! - Once merging ends, the components are **numbered**, and the sweep works on those numbers.
//! - A region is **small** while it has fewer vertices than `min_size`.
//! - A **sure** edge is known to be joined whatever the rest of the graph holds, so it needs no
//!   sorting. A **chain** is a stretch of a row whose pixels are linked by sure edges.
//! - A weight's **key** is 31 bits that grow with it. A **bucket** holds the edges whose keys begin
//!   alike, and a **batch** is a few buckets that are sorted together. To **screen** a batch is to
//!   drop, before sorting it, the edges that can no longer do anything. A **round** is a few
//!   batches that threads screen and sort at the same time.
//! - A graph hands its edges to a screen a **handful** at a time: a few hundred.
//! - An edge's **rank** orders it among edges of equal weight. Only the sweep depends on it.
//!
//! On a **part** of a graph:
//!
//! - A **block** is a box of pixels, and a **tile** is a block that is not cut any further. A block
//!   shares a line of pixels, its **seam**, with each neighbour, so every edge lies in some tile.
//! - A component is **open** if edges outside the part may change what happens to it, and
//!   **closed** otherwise. It starts with the seams, and spreads along accepted edges.
//! - A small region is **unsure** if the part cannot tell which region the sweep joins it to. A
//!   **group** is a set of such regions, with those that they have met (`core/groups.rs`).
//! - A region is **finished** if no larger part can change it.
//! - To **contract** a block is to run the algorithm as far as the block can decide. What is left
//!   is its **remainder**: a graph whose **nodes** are the unfinished regions, and whose **links**
//!   are the undecided edges.
//! - To **combine** blocks is to **stitch** their remainders together at the seams, and to contract
//!   the result.
//! - A **run** is a stretch of pixels with one label, and a **mosaic** holds a block's labels as
//!   runs.
//! - A **layer** is the result for one `k`, when a call asks for several.

pub mod core;
pub mod tiled;
