//! The paper's algorithm and the minimum-size sweep, with a list of members for each component.

pub type Edge = (usize, usize, f64);

pub struct Components {
    pub of: Vec<usize>,
    members: Vec<Vec<usize>>,
}

impl Components {
    pub fn new(vertices: usize) -> Self {
        Self { of: (0..vertices).collect(), members: (0..vertices).map(|v| vec![v]).collect() }
    }

    /// Joins the components of two vertices, and returns the result's name.
    pub fn join(&mut self, a: usize, b: usize) -> usize {
        let (mut small, mut large) = (self.of[a], self.of[b]);
        if self.members[small].len() > self.members[large].len() {
            (small, large) = (large, small);
        }
        for member in std::mem::take(&mut self.members[small]) {
            self.of[member] = large;
            self.members[large].push(member);
        }
        large
    }

    /// `tau` maps a component's members to its threshold.
    pub fn merged(vertices: usize, edges: &[Edge], tau: impl Fn(&[usize]) -> f64) -> Self {
        let mut components = Self::new(vertices);
        let mut internal = vec![0.0; vertices];
        for (a, b, weight) in sorted(edges) {
            let accepts = |c: usize| weight <= internal[c] + tau(&components.members[c]);
            let (first, second) = (components.of[a], components.of[b]);
            if first != second && accepts(first) && accepts(second) {
                internal[components.join(a, b)] = weight;
            }
        }
        components
    }

    pub fn swept(mut self, edges: &[Edge], min_size: usize) -> Self {
        for (a, b, _) in sorted(edges) {
            if [a, b].iter().any(|&vertex| self.members[self.of[vertex]].len() < min_size) {
                self.join(a, b);
            }
        }
        self
    }
}

/// By weight, then by index.
fn sorted(edges: &[Edge]) -> Vec<Edge> {
    let mut edges = edges.to_vec();
    edges.sort_by(|a, b| a.2.total_cmp(&b.2));
    edges
}
