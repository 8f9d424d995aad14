//! Decides the edges that an [`Estimate`] does not accept outright.

use super::feed::retain;
use super::forest::{Component, Forest, Node, Sentinel, Size, Trees};
use super::outline::Outlines;
use super::threshold::{Criterion, Estimate, Extent};
use crate::base::weight::Weight;
use crate::graph::Edge;
use std::hint::select_unpredictable;

pub struct Judge<'a, W> {
    pub criterion: &'a Criterion<'a>,
    pub estimate: Estimate<W>,
    pub outlines: Option<&'a mut Outlines>,
}

impl<W: Weight> Judge<'_, W> {
    /// Whether either root refuses the weight. One that does is frozen, unless this is a trial.
    #[inline(always)]
    pub fn freeze<N: Size>(
        &self,
        trees: &mut Trees<W, N>,
        weight: W,
        roots: [Node; 2],
        is_trial: bool,
    ) -> bool {
        let components = roots.map(|root| trees.component(root));
        let mut refuses =
            components.map(|c| self.estimate.surely_refuses(weight, c.internal, c.size.into()));
        if !(refuses[0] | refuses[1]) {
            refuses = [0, 1].map(|end| self.refuses(weight, roots[end], components[end]));
        }
        for end in 0..2 {
            // A small one must stay apart from the others, for the screen to pass its edges on.
            let is_large = components[end].size.into() >= self.criterion.min_size;
            trees.hang(
                roots[end],
                select_unpredictable(
                    refuses[end] & is_large & !is_trial,
                    trees.sentinel(Sentinel::Frozen),
                    roots[end],
                ),
            );
        }
        refuses[0] | refuses[1]
    }

    #[cold]
    fn refuses<N: Size>(
        &self,
        weight: W,
        root: Node,
        Component { size, internal }: Component<W, N>,
    ) -> bool {
        if internal.is_infinite() {
            return false;
        }
        let perimeter = self.outlines.as_ref().map_or(0, |outlines| outlines.perimeter(root.id()));
        // A seam pixel's size is 0 until it meets its owner, across an edge that anything accepts.
        let extent = Extent { size: size.into().max(1), perimeter };
        weight.widen() > self.criterion.limit(internal.widen(), extent)
    }
}

/// Keeps at the front the edges that may yet join their ends' components, and counts them. None is
/// lighter than `floor`.
pub fn retain_joinable<W: Weight, N: Size>(
    forest: &Forest<W, N>,
    edges: &mut [Edge<W>],
    estimate: Estimate<W>,
    floor: W,
) -> usize {
    let (parents, components) = forest.nodes();
    let is_frozen = |node: usize| {
        let Component { size, internal } = components[node];
        // Only a root's component is up to date.
        (parents[node] as usize == node) & estimate.surely_refuses(floor, internal, size.into())
    };
    retain(edges, |[a, b]| !(is_frozen(a) | is_frozen(b)))
}
