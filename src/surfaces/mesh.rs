//! Segments a triangle mesh as ScanNet's Segmentator does (Dai and others, 2017).
//!
//! The arithmetic is `f32`, like the original's. Only differences of positions are taken in the
//! caller's precision, so that a scan in map coordinates keeps its detail.

use super::sides::side_graph;
use super::triangles::{checked_triangles, vertex_normals};
use crate::base::error::{Result, at_most, ensure, non_negative};
use crate::base::{memory, parallel};
use crate::graph::{MOST_EDGES, MOST_VERTICES};
use crate::segment::points::{check_rows, label_points};
use crate::{VertexId, Weight};

/// The settings of [`segment_mesh`]. The defaults are those of ScanNet's Segmentator.
#[derive(Clone, Copy, Debug)]
pub struct MeshOptions<'a> {
    /// The scale of observation. Weights run from 0 on a plane to 1 across a right angle.
    pub k: f64,
    /// Parts with fewer vertices are joined to a neighbour.
    pub min_size: usize,
    /// Which vertices count. The others get the label 0, and their triangles are left out.
    pub mask: Option<&'a [bool]>,
}

impl Default for MeshOptions<'_> {
    fn default() -> Self {
        Self { k: 0.01, min_size: 20, mask: None }
    }
}

/// Splits a triangle mesh into smooth parts, which 3-D networks call superpoints.
///
/// Returns a label for each vertex, numbered from 1 in the order of the parts' first vertices.
/// Vertices are not welded, so one that no triangle uses is a part of its own.
///
/// ```
/// use fhseg::{MeshOptions, segment_mesh};
///
/// let vertices = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [5.0, 5.0, 5.0]];
/// assert_eq!(segment_mesh(&vertices, &[[0, 1, 2]], &MeshOptions::default())?, [1, 1, 1, 2]);
/// # Ok::<(), fhseg::Error>(())
/// ```
pub fn segment_mesh<W: Weight, V: VertexId>(
    vertices: &[[W; 3]],
    faces: &[[V; 3]],
    options: &MeshOptions,
) -> Result<Vec<i32>> {
    Ok(segment_mesh_scales(vertices, faces, &[options.k], options)?.remove(0))
}

/// As [`segment_mesh`] for each of `ks`, in place of `options.k`. The graph is built once.
pub fn segment_mesh_scales<W: Weight, V: VertexId>(
    vertices: &[[W; 3]],
    faces: &[[V; 3]],
    ks: &[f64],
    options: &MeshOptions,
) -> Result<Vec<Vec<i32>>> {
    ks.iter().try_for_each(|&k| non_negative("k", k))?;
    at_most(MOST_VERTICES, vertices.len(), "vertices")?;
    at_most(MOST_EDGES / 3, faces.len(), "faces")?;
    if let Some(mask) = options.mask {
        let (flags, count) = (mask.len(), vertices.len());
        ensure!(flags == count, "mask has {flags} values, but there are {count} vertices");
    }
    let includes = |vertex: usize| options.mask.is_none_or(|mask| mask[vertex]);
    check_rows("vertices", vertices.as_flattened(), 3, 1e38, includes)?;

    let triangles = checked_triangles(faces, vertices, includes)?;
    let graph = side_graph(&triangles, vertices, &vertex_normals(&triangles, vertices.len())?)?;
    drop(triangles);
    let mut layers = label_points(&graph, ks, options.min_size)?;
    if let Some(mask) = options.mask {
        parallel::for_each(&mut layers, |labels| drop_masked(labels, mask))?;
    }
    Ok(layers)
}

/// Gives the label 0 to masked vertices, each of which is a part of its own, and closes the gaps.
fn drop_masked(labels: &mut [i32], mask: &[bool]) -> Result<()> {
    let (mut numbers, mut count) = (memory::zeroed::<i32>(labels.len() + 1)?, 0);
    for (label, &is_included) in labels.iter_mut().zip(mask) {
        let number = &mut numbers[*label as usize];
        if is_included && *number == 0 {
            count += 1;
            *number = count;
        }
        *label = *number;
    }
    Ok(())
}
